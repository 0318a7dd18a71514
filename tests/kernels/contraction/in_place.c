// check: n=0 m=3, n=1 m=1, n=5 m=3, n=201 m=11, n=99 m=101
// explain: contraction in place
void solve(int n, int m, const double l[n][n], double b[n][m]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            for (int k = 0; k < i; k++)
                b[i][j] -= l[i][k] * b[k][j];
            b[i][j] /= l[i][i];
        }
}
