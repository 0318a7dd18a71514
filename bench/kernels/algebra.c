/* Dense linear algebra. */
#include <math.h>
#include <stddef.h>

void matvec(size_t rows, size_t columns, const float *a, const float *x, float *y) {
    for (size_t i = 0; i < rows; i++) {
        float sum = 0;
        for (size_t j = 0; j < columns; j++)
            sum += a[i * columns + j] * x[j];
        y[i] = sum;
    }
}

/* The lower triangle of the products of x's rows. */
void gram(int n, int d, const float x[n][d], float g[n][n]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++) {
            g[i][j] = 0;
            for (int k = 0; k < d; k++)
                g[i][j] += x[i][k] * x[j][k];
        }
}

/* Solves u x = b in place, for an upper triangular u and m right-hand sides. */
void back_substitute(int n, int m, const double u[n][n], double b[n][m]) {
    for (int side = 0; side < m; side++)
        for (int i = n - 1; i >= 0; i--) {
            double rest = b[i][side];
            for (int k = i + 1; k < n; k++)
                rest -= u[i][k] * b[k][side];
            b[i][side] = rest / u[i][i];
        }
}

/* Column by column, updating what is left of the lower triangle. */
void cholesky(int n, double *a) {
    int i, j, k;
    for (k = 0; k < n; k++) {
        a[k * n + k] = sqrt(a[k * n + k]);
        for (i = k + 1; i < n; i++)
            a[i * n + k] /= a[k * n + k];
        for (i = k + 1; i < n; i++)
            for (j = k + 1; j <= i; j++)
                a[i * n + j] -= a[i * n + k] * a[j * n + k];
    }
}

void transpose(int rows, int columns, const double *in, double *out) {
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < columns; j++)
            out[j * rows + i] = in[i * columns + j];
}

/* These three are matmul.c's product again, as it is also written. */
void declared_product(int n, const double a[n][n], const double b[n][n], double c[n][n]) {
    for (int i = 0; i < n; i++)
        for (int k = 0; k < n; k++)
            for (int j = 0; j < n; j++)
                c[i][j] += a[i][k] * b[k][j];
}

void blocked_product(int n, const double *a, const double *b, double *c) {
    enum { BLOCK = 64 };
    for (int ii = 0; ii < n; ii += BLOCK)
        for (int kk = 0; kk < n; kk += BLOCK)
            for (int i = ii; i < ii + BLOCK && i < n; i++)
                for (int k = kk; k < kk + BLOCK && k < n; k++)
                    for (int j = 0; j < n; j++)
                        c[i * n + j] += a[i * n + k] * b[k * n + j];
}

void strided_products(int count, int n, int apart, int row, const double *a, const double *b,
                      double *c) {
    for (int t = 0; t < count; t++)
        for (int i = 0; i < n; i++)
            for (int k = 0; k < n; k++)
                for (int j = 0; j < n; j++)
                    c[t * apart + i * row + j] += a[t * apart + i * row + k] * b[k * row + j];
}
