// check: n=0 taps=3, n=1 taps=1, n=5 taps=9, n=103 taps=7
// explain: vectorised
void filter(int n, int taps, const float w[taps], const float x[n], float y[n]) {
    for (int i = 0; i < n; i++) {
        float sum = 0;
        for (int k = 0; k < taps; k++) {
            int at = i + k - taps / 2;
            if (at >= 0 && at < n) sum += w[k] * x[at];
        }
        y[i] = sum;
    }
}
