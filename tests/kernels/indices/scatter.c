// Two trips may add to one bin.
// check: n=0, n=1, n=1003
// explain not: vectorised
// explain not: threaded
void histogram(int n, const unsigned char x[n], int bins[8]) {
    for (int i = 0; i < n; i++)
        bins[x[i] % 8]++;
}
