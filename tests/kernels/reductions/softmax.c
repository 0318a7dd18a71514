// check: n=0 m=3, n=1 m=1, n=5 m=3, n=37 m=103
// explain: threaded
// explain: vectorised as a reduction
#include <math.h>

void softmax(int n, int m, const float *x, float *y) {
    for (int i = 0; i < n; i++) {
        float top = -INFINITY, sum = 0;
        for (int j = 0; j < m; j++)
            top = fmaxf(top, x[i * m + j]);
        for (int j = 0; j < m; j++)
            sum += y[i * m + j] = expf(x[i * m + j] - top);
        for (int j = 0; j < m; j++)
            y[i * m + j] /= sum;
    }
}
