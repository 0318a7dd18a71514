// check: h=1 w=1 k=1 from=1 to=1, h=5 w=7 k=2 from=3 to=26, h=0 w=4 k=3 from=2 to=2
// explain: a product, in tiles of
void convolve(int h, int w, int k, int from, int to, const double *in, const double *weights,
              double *out) {
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++)
            for (int o = 0; o < to; o++) {
                double sum = 0;
                for (int dx = 0; dx < k; dx++)
                    for (int c = 0; c < from; c++)
                        sum += in[(y * (w + k) + x + dx) * from + c] *
                               weights[(dx * from + c) * to + o];
                out[(y * w + x) * to + o] = sum;
            }
}
