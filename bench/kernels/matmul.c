/* c += a b, in each loop order. Build with -DREAL=float or -DREAL=double. */
#ifndef REAL
#define REAL double
#endif

void matmul_ijk(int n, const REAL *a, const REAL *b, REAL *c) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                c[i * n + j] += a[i * n + k] * b[k * n + j];
}

void matmul_ikj(int n, const REAL *a, const REAL *b, REAL *c) {
    for (int i = 0; i < n; i++)
        for (int k = 0; k < n; k++)
            for (int j = 0; j < n; j++)
                c[i * n + j] += a[i * n + k] * b[k * n + j];
}

void matmul_jik(int n, const REAL *a, const REAL *b, REAL *c) {
    for (int j = 0; j < n; j++)
        for (int i = 0; i < n; i++)
            for (int k = 0; k < n; k++)
                c[i * n + j] += a[i * n + k] * b[k * n + j];
}

void matmul_jki(int n, const REAL *a, const REAL *b, REAL *c) {
    for (int j = 0; j < n; j++)
        for (int k = 0; k < n; k++)
            for (int i = 0; i < n; i++)
                c[i * n + j] += a[i * n + k] * b[k * n + j];
}

void matmul_kij(int n, const REAL *a, const REAL *b, REAL *c) {
    for (int k = 0; k < n; k++)
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                c[i * n + j] += a[i * n + k] * b[k * n + j];
}

void matmul_kji(int n, const REAL *a, const REAL *b, REAL *c) {
    for (int k = 0; k < n; k++)
        for (int j = 0; j < n; j++)
            for (int i = 0; i < n; i++)
                c[i * n + j] += a[i * n + k] * b[k * n + j];
}
