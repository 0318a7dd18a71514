// A small array of sums is one product, and not one for each of its elements.
// check: n=0 m=4 p=2, n=3 m=9 p=5, n=4 m=2 p=1, n=38 m=51 p=20
// explain: joined with its blocks
// explain: contraction, packed
// explain not: unrolled or removed
void multiply(int n, int m, int p, const float a[n][p], const float b[p][m], const float *bias,
              float c[n][m]) {
    for (int i = 0; i + 4 <= n; i += 4)
        for (int j = 0; j + 2 <= m; j += 2) {
            float sums[4][2];
            for (int y = 0; y < 4; y++)
                for (int x = 0; x < 2; x++)
                    sums[y][x] = bias ? bias[0] : 1;
            for (int k = 0; k < p; k++)
                for (int y = 0; y < 4; y++) {
                    float left = a[i + y][k];
                    for (int x = 0; x < 2; x++)
                        sums[y][x] += left * b[k][j + x];
                }
            for (int y = 0; y < 4; y++)
                for (int x = 0; x < 2; x++)
                    c[i + y][j + x] = sums[y][x];
        }
}
