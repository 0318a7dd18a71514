/* OpenMP loops are taken where one thread would do the same. */
#define PARALLEL _Pragma("omp parallel for")

double plain(int n, int m, double *x) {
    int i, j;
    double sum = 0, t;
#pragma omp parallel for private(j, t) reduction(+ : sum) schedule(static)
    for (i = 0; i < n; i++) {
#pragma omp simd
        for (j = 0; j < m; j++) {
            t = x[i * m + j];
            sum += t;
        }
    }
    return sum;
}

void partly_moved(int n, double *x) {
    __asm__("");
#ifdef _OPENMP
#pragma omp parallel for
#endif
    for (int i = 0; i < n; i++) x[i] += 1;
    __asm__("");
#pragma GCC unroll 4
    for (int i = 0; i < n; i++) x[i] *= 2;
    __asm__("");
    _Pragma("GCC ivdep") for (int i = 0; i < n; i++) x[i] -= 3;
}

void team(int n, double *x) {
#pragma omp parallel
    {
#pragma omp for nowait
        for (int i = 0; i < n; i++) x[i] += 1;
    }
}

void partly_orphaned(int n, double *x) {
#pragma omp for
    for (int i = 0; i < n; i++)     // refused: `omp for` shares
        for (int j = 0; j < 2; j++)
            x[i] += j;
    for (int i = 0; i < n; i++) { // refused: stands alone
        x[i] = 1;
#pragma omp barrier
    }
}

void partly_others(int n, double *x) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) { // refused: more than a plain
#pragma omp atomic
        x[0] += 1;
    }
    PARALLEL
    for (int i = 0; i < n; i++) x[i] += 1; // refused: more than a plain
#pragma omp parallel
    {
        x[1] = 0;
        for (int i = 0; i < n; i++) x[i] += 1;
    }
}

double partly_private(int n, double *x) {
    double t = 5;
#pragma omp parallel for private(t)
    for (int i = 0; i < n; i++) x[i] = t = i; // refused: makes `t` private
    return t;
}
