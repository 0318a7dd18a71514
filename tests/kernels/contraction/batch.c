// check: count=0 n=3, count=1 n=1, count=5 n=3, count=3 n=35
// explain: contraction, packed
void multiply_each(int count, int n, const float a[count][n][n], const float b[count][n][n],
                   float c[count][n][n]) {
    for (int t = 0; t < count; t++)
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                for (int k = 0; k < n; k++)
                    c[t][i][j] += a[t][i][k] * b[t][k][j];
}
