// Regrouping would cancel the correction, so the default mode has the source's bits too.
// flags: --strict
// check: n=0, n=1, n=1003 --rtol 0 --atol 0
// explain: in order
// explain not: vectorised
// explain not: threaded
float compensated_sum(int n, const float x[n]) {
    float sum = 0, lost = 0;
    for (int i = 0; i < n; i++) {
        float term = x[i] - lost, next = sum + term;
        lost = (next - sum) - term;
        sum = next;
    }
    return sum;
}
