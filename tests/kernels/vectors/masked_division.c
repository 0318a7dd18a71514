// A lane that is switched off must not divide by zero.
// check: n=0, n=1, n=5, n=203
// explain: vectorised
#include <math.h>

void share(int n, const int parts[n], const float x[n], float y[n]) {
    for (int i = 0; i < n; i++)
        if (parts[i] % 3 != 0) y[i] = expf(x[i]) * (100 / (parts[i] % 3));
}
