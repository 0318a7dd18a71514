/* Each call takes the type of its arguments. */
#include <tgmath.h>

void generic(int n, const float *f, const double *d, const int *a, double *y) {
    for (int i = 0; i < n; i++) y[i] = sqrt(fabs(f[i])) + exp(d[i]) * fmin(f[i], d[i]) + cbrt(a[i]);
}
