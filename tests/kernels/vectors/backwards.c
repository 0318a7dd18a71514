// check: n=0, n=1, n=5, n=203
// explain: vectorised
void shift_right(int n, float x[n], const float y[n]) {
    for (int i = n - 1; i > 0; i--)
        x[i] = x[i - 1] + y[n - 1 - i];
}
