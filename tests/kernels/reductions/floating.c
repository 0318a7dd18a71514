// check: n=0, n=1, n=5, n=1003
// explain: vectorised as a reduction
// explain not: in order
#include <math.h>

void summarise(int n, const double x[n], double out[5]) {
    double sum = 0, least = 2, greatest = -2, low = NAN, high = NAN;
    for (int i = 0; i < n; i++) {
        sum += x[i];
        if (x[i] < least) least = x[i];
        if (x[i] > greatest) greatest = x[i];
        low = fmin(low, x[i]);
        high = fmax(high, x[i]);
    }
    out[0] = sum, out[1] = least, out[2] = greatest, out[3] = low, out[4] = high;
}
