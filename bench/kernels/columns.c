/* Solvers that sweep up and down each column of a grid, as in a weather model. */
#include <math.h>

/* The Thomas algorithm. The right-hand side x becomes the solution. */
void tridiagonal(int levels, int columns, const double below[levels][columns],
                 const double diagonal[levels][columns], const double above[levels][columns],
                 double x[levels][columns]) {
    for (int c = 0; c < columns; c++) {
        double factor[levels];
        factor[0] = above[0][c] / diagonal[0][c];
        x[0][c] /= diagonal[0][c];
        for (int k = 1; k < levels; k++) {
            double pivot = 1 / (diagonal[k][c] - below[k][c] * factor[k - 1]);
            factor[k] = above[k][c] * pivot;
            x[k][c] = (x[k][c] - below[k][c] * x[k - 1][c]) * pivot;
        }
        for (int k = levels - 2; k >= 0; k--)
            x[k][c] -= factor[k] * x[k + 1][c];
    }
}

/* Light on its way down through layers that absorb and emit. Each column is contiguous. */
void radiate(int columns, int levels, const float *depth, const float *emission, float *flux) {
    for (int c = 0; c < columns; c++) {
        float light = 0;
        for (int k = 0; k < levels; k++) {
            float passed = expf(-1.66f * depth[c * levels + k]);
            light = light * passed + emission[c * levels + k] * (1 - passed);
            flux[c * levels + k] = light;
        }
    }
}
