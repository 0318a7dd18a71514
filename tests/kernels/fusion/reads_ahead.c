// The second loop reads what a later trip of the first writes.
// check: n=0, n=1, n=5, n=1003
// explain: vectorised
// explain not: fused
void difference(int n, const float x[n + 1], float t[n + 1], float y[n]) {
    for (int i = 0; i < n; i++)
        t[i] = x[i] * x[i];
    for (int i = 0; i < n; i++)
        y[i] = t[i + 1] - t[i];
}
