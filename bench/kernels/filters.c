/* Convolutions of signals and images. */

void fir(int n, int taps, const float *signal, const float *weights, float *out) {
    for (int i = 0; i + taps <= n; i++) {
        float sum = 0;
        for (int k = 0; k < taps; k++)
            sum += weights[k] * signal[i + k];
        out[i] = sum;
    }
}

/* A 3x3 layer of a neural network, with a bias and a rectifier. */
void conv2d(int n, int channels, const float in[channels][n + 2][n + 2],
            const float weights[channels][channels][3][3], const float bias[channels],
            float out[channels][n][n]) {
    for (int o = 0; o < channels; o++)
        for (int y = 0; y < n; y++)
            for (int x = 0; x < n; x++) {
                float sum = bias[o];
                for (int c = 0; c < channels; c++)
                    for (int dy = 0; dy < 3; dy++)
                        for (int dx = 0; dx < 3; dx++)
                            sum += weights[o][c][dy][dx] * in[c][y + dy][x + dx];
                out[o][y][x] = sum > 0 ? sum : 0;
            }
}

static int clamp(int x, int least, int most) {
    return x < least ? least : x > most ? most : x;
}

void blur_clamped(int height, int width, const unsigned char *in, unsigned char *out) {
    static const int weights[5] = {1, 4, 6, 4, 1};
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            int sum = 0;
            for (int dy = -2; dy <= 2; dy++)
                for (int dx = -2; dx <= 2; dx++) {
                    int row = clamp(y + dy, 0, height - 1), column = clamp(x + dx, 0, width - 1);
                    sum += weights[dy + 2] * weights[dx + 2] * in[row * width + column];
                }
            out[y * width + x] = (unsigned char)((sum + 128) >> 8);
        }
}
