// Where a scatter lands cannot be told on entry, so it may not run beside another loop.
// flags: --streams 2
// explain not: on stream
void unbounded(int n, const int *next, int *marks, int *sums) {
    for (int i = 0, at = 0; i < n; i++, at = next[at])
        marks[at] += i;
    for (int i = 1; i < n; i++)
        sums[i] += sums[i - 1];
}
