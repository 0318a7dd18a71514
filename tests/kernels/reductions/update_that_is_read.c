// The update of `w[0]` looks like an accumulation, but the same trip reads its result.
// check: n=0, n=1, n=50
// explain: vectorised as a reduction
float weighted_sum(int n, const float a[n][n], float w[n]) {
    float sum = 0;
    for (int i = 0; i < n; i++) {
        if (i == 0) w[i] *= 0.5f;
        for (int j = 0; j < n; j++)
            sum += w[i] * a[i][j];
    }
    return sum;
}
