// check: n=0, n=1, n=2, n=5, n=203
// explain: vectorised
void diffuse(int n, const double x[n], double y[n]) {
    for (int i = 0; i < n; i++)
        y[i] = x[(i + n - 1) % n] - 2 * x[i] + x[(i + 1) % n];
}
