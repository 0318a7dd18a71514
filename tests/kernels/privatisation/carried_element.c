// `work[0]` passes from one row to the next.
// check: n=0 m=5, n=1 m=1, n=37 m=21
// explain not: privatised
void smooth_rows(int n, int m, float a[n][m], float work[m]) {
    for (int i = 0; i < n; i++) {
        for (int j = 1; j < m; j++)
            work[j] = a[i][j] + work[0] / 4;
        for (int j = 0; j < m; j++)
            a[i][j] = work[j] / 2;
        work[0] = a[i][m - 1];
    }
}
