// check: n=0, n=1, n=5, n=1003
// after front: Start == 1, Region == 1, If == 1, Projection == 2, Phi == 2, Return == 1
// after front: Parameter == 1, DynamicConstant == 1, LT == 1, Read == 1, Add == 2, Fork == 0
// after forkify: Fork == 1, Join == 1, ThreadID == 1, Reduce == 1, Phi == 0, Region == 0
// explain: vectorised as a reduction
#include <stddef.h>

float sum(size_t n, const float x[n]) {
    float total = 0;
    for (size_t i = 0; i < n; i++)
        total += x[i];
    return total;
}
