// Blocks with ragged ends are undone, so that the engine sees the whole product.
// check: n=0 m=3 p=2, n=1 m=1 p=1, n=33 m=70 p=65, n=64 m=32 p=31
// explain: joined with its blocks
// explain: contraction, packed
// explain not: in order
#define MIN(a, b) ((a) < (b) ? (a) : (b))

void multiply(int n, int m, int p, const double *a, const double *b, double *c) {
    for (int ii = 0; ii < n; ii += 32)
        for (int kk = 0; kk < p; kk += 64)
            for (int jj = 0; jj < m; jj += 16)
                for (int i = ii; i < MIN(ii + 32, n); i++)
                    for (int k = kk; k < kk + 64 && k < p; k++)
                        for (int j = 0; j < MIN(16, m - jj); j++)
                            c[i * m + jj + j] += a[i * p + k] * b[k * m + jj + j];
}
