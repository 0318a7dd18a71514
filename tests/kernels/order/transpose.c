// check: n=0 m=3, n=1 m=1, n=5 m=3, n=32 m=64, n=71 m=101
// explain: tiled
void transpose(int n, int m, const float a[n][m], float b[m][n]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++)
            b[j][i] = a[i][j];
}
