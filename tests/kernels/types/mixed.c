// check: n=0, n=1, n=5, n=203
// explain: vectorised
void convert(int n, const unsigned char a[n], const short b[n], const float c[n], double sum[n],
             signed char wrapped[n]) {
    for (int i = 0; i < n; i++) {
        sum[i] = a[i] * b[i] + (double)c[i];
        wrapped[i] = (signed char)(a[i] * 7 - (b[i] >> 1));
    }
}
