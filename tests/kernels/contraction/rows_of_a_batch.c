// Two loops that count through rows together are the rows of one product.
// check: batch=0 length=3 m=2 p=2, batch=1 length=7 m=17 p=3, batch=3 length=5 m=20 p=9
// explain: collapsed into the loop at line 6
// explain: contraction, packed
void project(int batch, int length, int m, int p, const float *x, const float *w, float *y) {
    for (int b = 0; b < batch; b++)
        for (int t = 0; t < length; t++)
            for (int o = 0; o < m; o++)
                for (int i = 0; i < p; i++)
                    y[b * length * m + t * m + o] += x[(b * length + t) * p + i] * w[o * p + i];
}
