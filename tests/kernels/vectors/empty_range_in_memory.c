// check: n=37 low=9223372036854775807 high=-40, n=37 low=40 high=-9223372036854775808
// check: n=37 low=2 high=35
// explain: vectorised
void scale(int n, const long low[1], const long high[1], float y[n]) {
    long begin = low[0], end = high[0];
    for (long i = begin; i < end; i++)
        y[i] *= 2;
}
