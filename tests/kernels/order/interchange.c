// check: n=0 m=3, n=1 m=1, n=5 m=3, n=37 m=43
// explain: moved outwards
// explain: vectorised
void add_by_columns(int n, int m, const double *a, double *b) {
    for (int j = 0; j < m; j++)
        for (int i = 0; i < n; i++)
            b[i * m + j] += a[i * m + j];
}
