// A statement that runs in the first trip alone stays in the loop, with the scalar that it sets.
// check: n=1, n=2, n=37
// flags: --strict
// explain: threaded
void first_trip(int n, const float x[n + 1], const float a[n][n], float y[n], float b[n][n]) {
    for (int i = 0; i < n; i++) {
        float scale = i > 0 ? 0.25f : x[i + 1];
        y[i] = scale;
        for (int j = 0; j < n; j++)
            b[i][j] = scale * a[i][j];
    }
}
