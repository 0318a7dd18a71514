// The subscript is meant to wrap.
// check: n=0, n=1, n=255, n=700
void unroll_ring(int n, const float ring[256], float y[n]) {
    for (int i = 0; i < n; i++)
        y[i] = 2 * ring[(unsigned char)(i + 200)];
}
