// check: n=0, n=1, n=203
// explain not: vectorised
int copy_until_large(int n, const float x[n], float y[n]) {
    for (int i = 0; i < n; i++) {
        if (x[i] > 0.95f) return i;
        y[i] = x[i];
    }
    return -1;
}
