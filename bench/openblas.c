/* The kernels that OpenBLAS has a routine for, with the same parameters. */
#include <cblas.h>
#include <stddef.h>

void dpotrf_(const char *triangle, const int *n, double *a, const int *stride, int *status);

void matmul_float(int n, const float *a, const float *b, float *c) {
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a, n, b, n, 1, c, n);
}

void matmul_double(int n, const double *a, const double *b, double *c) {
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a, n, b, n, 1, c, n);
}

void matvec(size_t rows, size_t columns, const float *a, const float *x, float *y) {
    cblas_sgemv(CblasRowMajor, CblasNoTrans, (int)rows, (int)columns, 1, a, (int)columns, x, 1, 0,
                y, 1);
}

void gram(int n, int d, const float *x, float *g) {
    cblas_ssyrk(CblasRowMajor, CblasLower, CblasNoTrans, n, d, 1, x, d, 0, g, n);
}

void back_substitute(int n, int m, const double *u, double *b) {
    cblas_dtrsm(CblasRowMajor, CblasLeft, CblasUpper, CblasNoTrans, CblasNonUnit, n, m, 1, u, n, b,
                m);
}

/* LAPACK's upper triangle, by columns, is the lower one by rows. */
void cholesky(int n, double *a) {
    int status;
    dpotrf_("U", &n, a, &n, &status);
}
