/* Two recurrences, each of which can only run in order. */
void chains(int n, const double *x, double *a, double *b) {
    for (int i = 1; i < n; i++)
        a[i] = x[i] / (2 + a[i - 1] * a[i - 1]);
    for (int i = 1; i < n; i++)
        b[i] = x[i] / (3 + b[i - 1] * b[i - 1]);
}
