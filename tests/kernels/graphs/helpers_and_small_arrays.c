// Helpers are inlined, and short loops unrolled until their arrays are scalars.
// check: n=0, n=1, n=37
// after inline: Call == 0
// after last: Allocate == 0, Fork == 1
// explain: vectorised
static float horner(const float c[3], float x) {
    float value = 0;
    for (int k = 2; k >= 0; k--)
        value = value * x + c[k];
    return value;
}

void evaluate(int n, const float x[n], float y[n]) {
    for (int i = 0; i < n; i++) {
        float c[3] = {1, x[i], 3};
        y[i] = horner(c, x[i]);
    }
}
