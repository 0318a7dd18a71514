// check: n=0, n=1, n=1003
// explain not: reduction
// explain not: threaded
void running_total(int n, const int x[n], int y[n]) {
    int total = 0;
    for (int i = 0; i < n; i++) {
        total += x[i];
        y[i] = total;
    }
}
