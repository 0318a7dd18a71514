// With a constant size, the diagonal's subscript is one term that holds a row and a column.
// check: a=0.5
// explain: contraction in place
#define N 101

void factorise(double *a) {
    for (int k = 0; k < N; k++)
        a[k * N + k] += N;
    for (int k = 0; k < N; k++)
        for (int i = k + 1; i < N; i++) {
            a[i * N + k] /= a[k * N + k];
            for (int j = k + 1; j < N; j++)
                a[i * N + j] -= a[i * N + k] * a[k * N + j];
        }
}
