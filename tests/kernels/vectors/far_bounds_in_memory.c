// check: n=37 limits=-9223372036854775808, n=37 limits=9223372036854775807, n=37 limits=9
// explain: vectorised
void window(int n, const long limits[1], const float x[n], float y[n]) {
    long low = limits[0];
    for (int i = 0; i < n; i++)
        if (low <= i + 2 || i - 3 > low) y[i] = i < low ? 1 : x[i];
}
