// check: steps=0 n=5, steps=1 n=1, steps=2 n=5, steps=3 n=203
// explain: vectorised
void heat(int steps, int n, double *now, double *next) {
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            next[i] = (now[i - 1] + now[i] + now[i + 1]) / 3;
        double *spare = now;
        now = next;
        next = spare;
    }
}
