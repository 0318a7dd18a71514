// check: n=0 m=3, n=3 m=3, n=11 m=7, n=141 m=531
// explain: wavefronts
void relax(int n, int m, double a[n][m]) {
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < m - 1; j++)
            a[i][j] = (a[i - 1][j] + a[i][j - 1] + a[i][j + 1] + a[i + 1][j]) / 4;
}
