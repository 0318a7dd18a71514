// Its rows are two loops, and its window is not unrolled.
// check: n=0 channels=3, n=1 channels=1, n=2 channels=5, n=9 channels=19
// explain: a product, in tiles of
void convolve(int n, int channels, const float in[channels][n + 2][n + 2],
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
