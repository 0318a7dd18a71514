// There are no vectors of this type, but threads still help.
// check: n=0, n=1, n=37
// explain: threaded
// explain not: vectorised
void apply(int n, const long double a[n][n], const long double x[n], long double y[n]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            y[i] += a[i][j] * x[j];
}
