// The dependence leads right and up, so rows cannot go outermost.
// check: n=0, n=1, n=5, n=37
// explain not: moved outwards
void shear(int n, double a[n][n]) {
    for (int j = 1; j < n; j++)
        for (int i = 0; i < n - 1; i++)
            a[i][j] = a[i + 1][j - 1] / 2 + a[i][j];
}
