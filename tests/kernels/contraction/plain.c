// check: n=0 m=3 p=3, n=3 m=3 p=0, n=1 m=1 p=1, n=5 m=3 p=2, n=29 m=37 p=401
// explain: contraction, packed
void multiply(int n, int m, int p, const double *a, const double *b, double *c) {
    for (int k = 0; k < p; k++)
        for (int j = 0; j < m; j++)
            for (int i = 0; i < n; i++)
                c[i * m + j] += a[i * p + k] * b[k * m + j];
}
