// check: n=0 m=3 p=3, n=3 m=3 p=0, n=1 m=1 p=1, n=29 m=37 p=41, n=301 m=7 p=3, n=3 m=1056 p=7
// explain: contraction, packed
void dense(int n, int m, int p, const float x[n][p], const float w[m][p], const float bias[m],
           float y[n][m]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            float sum = bias[j];
            for (int k = 0; k < p; k++)
                sum += x[i][k] * w[j][k];
            y[i][j] = sum > 0 ? sum : 0;
        }
}
