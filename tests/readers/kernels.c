/* What the fuzzed schedules are applied to. */

void scale(int n, float a, float x[n]) {
    for (int i = 0; i < n; i++)
        x[i] *= a;
}

void decay(int n, int m, float b[n][m]) {
    for (int i = 1; i < n; i++)
        for (int j = 0; j < m; j++)
            b[i][j] += 0.5F * b[i - 1][j];
}

void chain(int n, float x[restrict n], float y[restrict n]) {
    for (int i = 1; i < n; i++) {
        x[i] += x[i - 1];
        y[i] = 2 * y[i] + x[i];
    }
}

void row_sums(int n, const float a[restrict n][8], float y[restrict n]) {
    for (int i = 0; i < n; i++) {
        float sum = 0;
        for (int j = 0; j < 8; j++)
            sum += a[i][j];
        y[i] = sum;
    }
}

void sweep(int n, float a[n][n]) {
    for (int i = 1; i < n; i++)
        for (int j = 1; j < n; j++)
            a[i][j] = a[i - 1][j] + a[i][j - 1];
}

void product(int n, const float a[restrict n][n], float c[restrict n][n]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                c[i][j] += a[i][k] * a[k][j];
}
