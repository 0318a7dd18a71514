// The tile's buffer must hold every row, though the first statement runs in only one.
// check: n=0, n=1, n=50
// explain: contraction, packed
void multiply(int n, const float a[n][n], const float b[n][n], const float top[n], float c[n][n]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            float sum = 0;
            if (i == 0) sum = top[j];
            for (int k = 0; k < n; k++)
                sum += a[i][k] * b[k][j];
            c[i][j] = sum;
        }
}
