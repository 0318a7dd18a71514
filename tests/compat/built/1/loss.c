#include <assert.h>

double loss(int n, double k, const double u[n]) {
    assert(k >= 0);
    double sum = 0;
    for (int i = 0; i < n; i++)
        sum += k * u[i] * u[i];
    return sum;
}
