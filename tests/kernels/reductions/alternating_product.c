// In lanes, the large factors would overflow, and the small ones underflow.
// check: n=0, n=1, n=400
// explain not: reduction
float alternate(int n, const float x[n]) {
    float product = 1;
    for (int i = 0; i < n; i++)
        product *= (i % 2 ? 0x1p-40f : 0x1p40f) * (1 + x[i] / 64);
    return product;
}
