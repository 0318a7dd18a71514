// Short chains, and loops that use all threads anyway, get no streams.
// explain not: on stream
// code not: firth_next_task
void short_chains(float *a, float *b) {
    for (int i = 1; i < 200; i++)
        a[i] += 0.5f * a[i - 1];
    for (int i = 1; i < 200; i++)
        b[i] += 0.5f * b[i - 1];
}

void parallel_loops(int n, int m, float *a, float *b) {
    for (int i = 0; i < n; i++)
        a[i] *= 2;
    for (int i = 0; i < m; i++)
        b[i] *= 3;
}
