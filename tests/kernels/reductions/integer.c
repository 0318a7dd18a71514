// check: n=0, n=1, n=5, n=1003
// explain: vectorised as a reduction
// explain not: in order
void summarise(int n, const unsigned x[n], unsigned out[7]) {
    unsigned sum = 0, product = 1, least = -1, greatest = 0, all = -1, any = 0, odd = 0;
    for (int i = 0; i < n; i++) {
        sum += x[i];
        product *= x[i] | 1;
        least = x[i] < least ? x[i] : least;
        greatest = x[i] > greatest ? x[i] : greatest;
        all &= x[i] | 5;
        any |= x[i];
        odd ^= x[i];
    }
    out[0] = sum, out[1] = product, out[2] = least, out[3] = greatest;
    out[4] = all, out[5] = any, out[6] = odd;
}
