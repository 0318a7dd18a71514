// check: n=0, n=1, n=5, n=1003
// explain: fused with the loop
// code not: firth_borrow_scratch
#include <stdlib.h>

void square_and_shift(int n, const double *x, double *y) {
    double *squares = malloc(n * sizeof *squares);
    for (int i = 0; i < n; i++)
        squares[i] = x[i] * x[i];
    for (int i = 0; i < n; i++)
        y[i] = squares[i] + 1;
    free(squares);
}
