// `weight` is the same in all lanes, and outlives the branch that sets it.
// check: n=1 is_weighted=1, n=64 is_weighted=1, n=67 is_weighted=0
// explain: in strips
void column_sums(int n, int is_weighted, const float w[1], const float a[n][n], float y[n]) {
    for (int j = 0; j < n; j++) {
        float weight = 1, sum = 0;
        if (is_weighted) weight = w[0];
        for (int i = 0; i < n; i++)
            sum += weight * a[i][j];
        y[j] = sum;
    }
}
