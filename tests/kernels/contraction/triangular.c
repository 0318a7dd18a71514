// check: n=0 p=3, n=1 p=1, n=5 p=3, n=53 p=41
// explain: contraction, packed
void gram(int n, int p, const double a[n][p], double c[n][n]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++)
            for (int k = 0; k < p; k++)
                c[i][j] += a[i][k] * a[j][k];
}
