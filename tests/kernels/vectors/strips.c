// check: n=0 m=3, n=3 m=0, n=1 m=1, n=5 m=3, n=11 m=1031
// explain: in strips
void centre_columns(int n, int m, float a[n][m]) {
    for (int j = 0; j < m; j++) {
        float sum = 0;
        for (int i = 0; i < n; i++)
            sum += a[i][j];
        for (int i = 0; i < n; i++)
            a[i][j] -= sum / n;
    }
}
