// check: n=0, n=1, n=5, n=1003
// explain: vectorised
#include <math.h>

void split(int n, const float x[n], float high[n], float low[n]) {
    for (int i = 0; i < n; i++) {
        if (x[i] > 0.7f)
            high[i] = sqrtf(x[i]);
        else if (x[i] < 0.4f)
            low[i] += expf(x[i]);
    }
}
