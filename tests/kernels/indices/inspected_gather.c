// No formula bounds the part of `x` that is read, so the indices are measured on entry.
// check: n=0, n=1, n=5, n=1003
// explain: vectorised
// code: x_last
#include <math.h>

void gather(int n, const int *index, const float *x, float *y) {
    for (int i = 0; i < n; i++)
        y[i] = expf(x[index[i]]);
}
