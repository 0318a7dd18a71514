// check: n=0, n=1, n=5, n=203
// explain: vectorised as an outer loop
void doublings(int n, const float x[n], int count[n]) {
    for (int i = 0; i < n; i++) {
        float value = x[i] * x[i];
        int steps = 0;
        while (value < 50 && steps < 10) {
            value *= 2;
            steps++;
        }
        count[i] = steps;
    }
}
