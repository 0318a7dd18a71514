// Streams inside a loop and a branch, where each trip needs both results of the last.
// flags: --threads 2
// check: n=3 steps=2, n=30000 steps=5
// explain: on stream 2 of 2
void in_a_loop(int steps, int n, float a[n], float b[n]) {
    for (int t = 0; t < steps; t++) {
        float from_a = a[n - 1], from_b = b[n - 1];
        if (t != 1) {
            for (int i = 1; i < n; i++)
                a[i] = 0.5f * a[i - 1] + 0.25f * from_b;
            for (int i = 1; i < n; i++)
                b[i] = 0.25f * b[i - 1] - 0.5f * from_a;
        }
    }
}
