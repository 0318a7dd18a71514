// The caller sees what the last trip left in `work`.
// check: n=0 m=5, n=1 m=1, n=5 m=0, n=37 m=21, n=300 m=301
// explain: `work` privatised
// explain: threaded
void smooth_rows(int n, int m, float a[n][m], float work[m]) {
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < m; j++)
            work[j] = a[i][j] * a[i][j];
        for (int j = 1; j < m; j++)
            a[i][j] = work[j] + work[j - 1];
    }
}
