// The loop is split, so that the recurrence does not hold back the rest.
// check: n=0, n=1, n=5, n=1003
// explain: trips depend on each other through `level`
// explain: vectorised
void follow(int n, const float x[n], float level[n], float power[n]) {
    for (int i = 1; i < n; i++) {
        level[i] = level[i - 1] / 2 + x[i];
        power[i] = x[i] * x[i];
    }
}
