// No stride divides another. In the last two calls the planes overlap.
// check: n=3 m=4 p=19 si=100 sj=20, n=3 m=4 p=19 si=19 sj=57, n=0 m=2 p=2 si=1 sj=1
// check: n=3 m=4 p=19 si=70 sj=20, n=3 m=4 p=19 si=0 sj=19
// explain: threaded with the loop around it
// explain: vectorised
// explain not: in order, since
void scale(int n, int m, int p, int si, int sj, const float *x, float *y) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++)
            for (int k = 0; k < p; k++)
                y[i * si + j * sj + k] = y[i * si + j * sj + k] / 2 + x[(i * m + j) * p + k];
}
