// A difference between an index and such a bound would wrap.
// check: n=37 low=-9223372036854775808 high=9223372036854775807, n=37 low=5 high=20
// check: n=37 low=9223372036854775807 high=-9223372036854775808
// explain: vectorised
void window(int n, long low, long high, const float x[n], float y[n]) {
    for (int i = 0; i < n; i++)
        y[i] = (i < low ? 1 : 0) + (i - 3 > high ? 2 : 0) + (low <= i + 2 ? x[i] : 4);
}
