// check: n=0 m=3, n=3 m=0, n=1 m=1, n=37 m=21, n=401 m=403
// explain: vectorised as a reduction
// explain: threaded
void add_positive(int n, int m, const double a[n][m], double total[1]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++)
            if (a[i][j] > 0) total[0] += a[i][j];
}
