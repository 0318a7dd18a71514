// check: n=0, n=1, n=5, n=103
// explain: threaded
void thin(int n, const double a[n][n], double b[n][n]) {
    for (int i = n - 1; i >= 0; i -= 2)
        for (int j = 1; j <= i; j += 3)
            b[i][j] = a[i][j] + i - j;
}
