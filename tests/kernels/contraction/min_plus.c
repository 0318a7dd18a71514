// check: n=0, n=1, n=5, n=43
// explain: contraction, packed
void two_hops(int n, const int a[n][n], const int b[n][n], int c[n][n]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++) {
                int length = a[i][k] + b[k][j];
                c[i][j] = length < c[i][j] ? length : c[i][j];
            }
}
