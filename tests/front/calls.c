/* Helpers and libm. */
#include <math.h>
#include <stdlib.h>

static inline int clamp(int x, int low, int high) {
    if (x < low) return low;
    return x > high ? high : x;
}

static double power(double x, unsigned n) {
    double result = 1;
    for (; n; n >>= 1, x *= x)
        if (n & 1) result *= x;
    return result;
}

static float halved(double x) { return power(x, 2) / 2; }

static int first_above(int n, const double *x, double limit) {
    for (int i = 0; i < n; i++)
        if (x[i] > limit) return i;
    return n;
}

static const double *row(const double *x, int i) { return x + 16 * i; }

static void transpose(int n, int m, double from[n][m], double to[m][n]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) to[j][i] = from[i][j];
}

void helpers(int n, const double *x, double *y) {
    for (int i = 0; i < n; i++)
        y[i] = power(x[clamp(i - 2, 0, n - 3 < 0 ? 0 : n - 3)], i) + halved(x[i]) +
               first_above(n, row(x, i), 1) * first_above(i, x, 0);
}

void same_extents(int n, int m, double a[n][m], double b[m][n]) {
    transpose(n, m, a, b);
}

void other_extents(int n, int m, double a[n][m], double b[m][n]) {
    transpose(m, n, a, b);
}

void library(int n, const double *x, const float *f, const int *a, double y[][12]) {
    for (int i = 0; i < n; i++) {
        double special = i % 3 ? x[i] : i % 2 ? -INFINITY : NAN;
        y[i][0] = exp(x[i]) + sinf(f[i]) + sqrtl(fabsl(x[i]));
        y[i][1] = fmax(x[i], f[i]) + atan2(x[i], M_PI) + __builtin_floor(x[i]);
        y[i][2] = abs(a[i] - 8) + labs(a[i] - 9L);
        y[i][3] = !!isnan(special) + 2 * !!isinf(special) + 4 * !!isfinite(special);
        y[i][4] = lround(x[i] * 4) + lrintf(f[i] * 4) + !!signbit(x[i]) + !!isnormal(f[i]);
        y[i][5] = __builtin_expect(isless(special, 0), 0) ? HUGE_VAL : fma(x[i], x[i], a[i]);
        y[i][6] = sqrt(a[i]) + isgreaterequal(x[i], 1);
    }
}
