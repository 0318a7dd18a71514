// Two rows of the product add to one of the result, so they cannot share a tile in registers.
// check: n=0, n=1, n=50
// explain not: contraction
void pooled(int n, const float a[n][n], const float b[n][n], float c[n][n]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                c[i / 2][j] += a[i][k] * b[k][j];
}
