// Each row reads the next one's partial sum, so the blocks decide the result and must stay.
// check: n=16 p=9, n=40 p=30
// explain not: joined with its blocks
void mingle(int n, int p, const double a[n][p], double c[n + 1][p]) {
    for (int ii = 0; ii + 16 <= n; ii += 16)
        for (int k = 0; k < p; k++)
            for (int i = ii; i < ii + 16; i++)
                for (int j = 0; j < p; j++)
                    c[i][j] += a[i][k] * a[0][j] + c[i + 1][j] / 64;
}
