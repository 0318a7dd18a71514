// Two serial loops that share nothing run side by side, and what needs both waits for both.
// flags: --threads 2
// check: n=1, n=100, n=50000
// explain: through `p`; on stream 1 of 2
// explain: through `b`; on stream 2 of 2
// code: firth_apart(
double chains(int n, const double *x, double *b) {
    double p = 0.3;
    for (int i = 0; i < n; i++)
        p = 0.5 * p * (1 - p) + 0.1 * x[i] * x[i];
    for (int i = 1; i < n; i++)
        b[i] = 0.5 * b[i - 1] + 1;
    return p + b[n - 1];
}
