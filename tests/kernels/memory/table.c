// check: n=0, n=1, n=5, n=203
// explain: vectorised
// after front: Table == 1
#include <math.h>

static const float gains[4] = {0.5f, 1, 2, 4};

void amplify(int n, const int level[n], float x[n]) {
    for (int i = 0; i < n; i++)
        x[i] = tanhf(gains[level[i] & 3] * x[i]);
}
