/* Loops whose speed is that of memory. */
#include <math.h>

void scale_and_add(long n, double scale, const float *x, float *y) {
    for (long i = 0; i < n; i++)
        y[i] += (float)scale * x[i];
}

void gate(long n, const float *x, const float *g, float *y) {
    for (long i = 0; i < n; i++)
        y[i] = x[i] / (1 + expf(-g[i]));
}

void five_points(int n, const float u[n][n], float v[n][n]) {
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++)
            v[i][j] = 0.2f * (u[i][j] + u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]);
}
