// check: n=0 m=3, n=1 m=1, n=2 m=2, n=5 m=3, n=21 m=37
// explain: vectorised
static int clamp(int i, int n) {
    return i < 0 ? 0 : i >= n ? n - 1 : i;
}

void blur(int n, int m, const float a[n][m], float b[n][m]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++)
            b[i][j] = a[clamp(i - 1, n)][j] + a[i][clamp(j - 1, m)] + a[i][clamp(j + 2, m)];
}
