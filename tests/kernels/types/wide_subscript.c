// The subscript needs wider lanes than anything else in the loop.
// check: n=0, n=1, n=101
// explain: vectorised
#include <math.h>

void look_up(int n, const double x[n], const float table[256], float y[n]) {
    for (int i = 0; i < n; i++)
        y[i] = expf(table[(int)(x[i] * x[i] * 255)]);
}
