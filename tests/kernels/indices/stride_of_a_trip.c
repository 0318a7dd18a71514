// Only the first access is sure of its stride. In the first step, all the rows are one.
// check: n=19 m=19 sj=50
void steps(int n, int m, int sj, unsigned x[2000], unsigned y[2000]) {
    for (int s = 0; s < 3; s++) {
        for (int i = 0; i < n; i++)
            for (int j = 0; j < m; j++) {
                if (s == 2) x[i * s + j * sj] += 1;
                x[i * s + j * sj] = x[i * s + j * sj] * 3 + i + y[j];
            }
        unsigned *other = x;
        x = y;
        y = other;
    }
}
