/* Products, in tiles or by cuBLAS. */
#include <math.h>
#include <stdint.h>

void strided(int m, int n, int k, const double *a, int lda, const double *b, double *c, int ldc) {
    for (int i = 0; i < m; i++)
        for (int p = 0; p < k; p++)
            for (int j = 0; j < n; j++)
                c[i * ldc + j] += a[i * lda + p] * b[p * n + j];
}

void layer(int m, int n, int k, const float x[m][k], const float w[n][k], const float bias[n],
           const float skip[m][n], float y[m][n]) {
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) {
            float sum = bias[j];
            for (int p = 0; p < k; p++)
                sum += x[i][p] * w[j][p];
            y[i][j] = fmaxf(sum + skip[i][j], 0);
        }
}

void scaled(int batch, int n, double alpha, double beta, const double a[batch][n][n],
            const double b[batch][n][n], double c[batch][n][n]) {
    for (int h = 0; h < batch; h++)
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) {
                c[h][i][j] *= beta;
                for (int p = 0; p < n; p++)
                    c[h][i][j] -= alpha * a[h][p][i] * b[h][p][j];
            }
}

void convolution(int n, int in, int out, const float x[in][n + 2][n + 2],
                 const float w[out][in][3][3], float y[out][n][n]) {
    for (int o = 0; o < out; o++)
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) {
                float sum = 0;
                for (int c = 0; c < in; c++)
                    for (int u = 0; u < 3; u++)
                        for (int v = 0; v < 3; v++)
                            sum += x[c][i + u][j + v] * w[o][c][u][v];
                y[o][i][j] = tanhf(sum);
            }
}

void min_plus(int n, const int32_t a[n][n], const int32_t b[n][n], int32_t c[n][n]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            int32_t least = INT32_MAX;
            for (int p = 0; p < n; p++)
                least = a[i][p] + b[p][j] < least ? a[i][p] + b[p][j] : least;
            c[i][j] = least;
        }
}
