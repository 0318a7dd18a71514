typedef struct grid {
    int n;
    float *u, *v;
} grid;

static void add_scaled(int n, float a, const float *x, float *y) {
    for (int k = 0; k < n; k++)
        y[k] += a * x[k];
}

void relax(grid *g, float a) {
    add_scaled(g->n, a, g->u, g->v);
    float sum = 0;
    for (int i = 0; i < g->n; i++)
        sum += g->u[i] * g->v[g->n - 1 - i];
    for (int i = 0; i < g->n; i++)
        g->u[i] -= sum;
    add_scaled(g->n, g->u[0], g->u, g->v);
}

void decay(int n, int m, const float a[n][m], float b[n][m]) {
    for (int i = 1; i < n; i++)
        for (int j = 0; j < m; j++)
            b[i][j] = 0.5f * b[i - 1][j] + a[i][j];
    b[0][0] = b[n - 1][m - 1];
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++)
            b[i][j] *= a[i][j];
}

void product(int n, const float a[n][n], const float b[n][n], float c[n][n]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            float sum = 0;
            for (int k = 0; k < n; k++)
                sum += a[i][k] * b[k][j];
            c[i][j] = sum;
        }
}

void turn(int n, const float a[n][n], float b[n][n]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            b[j][i] = a[i][j];
}
