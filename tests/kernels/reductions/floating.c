// check: n=0, n=1, n=5, n=1003
// explain: vectorised as a reduction
// explain not: in order
#include <math.h>

void summarise(int n, const double x[n], double out[6]) {
    double sum = 0, product = 1, least = 2, greatest = -2, low = NAN, high = NAN;
    for (int i = 0; i < n; i++) {
        sum += x[i];
        product *= 1 + x[i] / 1000;
        if (x[i] < least) least = x[i];
        if (x[i] > greatest) greatest = x[i];
        low = fmin(low, x[i]);
        high = fmax(high, x[i]);
    }
    out[0] = sum, out[1] = product, out[2] = least, out[3] = greatest, out[4] = low, out[5] = high;
}
