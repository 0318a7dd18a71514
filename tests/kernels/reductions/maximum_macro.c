// This form forgets all that came before a NaN, which the root of a negative number is.
// check: n=0 shift=2, n=1 shift=2, n=203 shift=2, n=203 shift=-0.15
// explain: vectorised as a reduction
#include <math.h>

#define MAX(a, b) ((a) > (b) ? (a) : (b))

float largest_root(int n, float shift, const float x[n]) {
    float largest = 0;
    for (int i = 0; i < n; i++)
        largest = MAX(largest, sqrtf(x[i] + shift));
    return largest;
}
