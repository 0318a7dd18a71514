// check: n=0 m=3, n=1 m=1, n=5 m=3, n=21 m=37
// explain: threaded
// explain: vectorised
void gradient(unsigned n, unsigned m, const float *a, float *b) {
    for (unsigned i = 1; i < n; i++)
        for (unsigned j = 1; j < m; j++)
            b[i * m + j] = a[(i - 1) * m + j] - a[i * m + j - 1];
}
