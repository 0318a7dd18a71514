/* How far a plate ends from a target, as heat spreads in it and a cubic reaction feeds it. */
#include <stdlib.h>

double heat(int n, int steps, double diffusion, const double start[n][n],
            const double target[n][n]) {
    size_t bytes = sizeof(double) * n * n;
    double(*now)[n] = calloc(1, bytes), (*next)[n] = calloc(1, bytes);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            now[i][j] = next[i][j] = start[i][j];
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++) {
                double u = now[i][j];
                double around = now[i - 1][j] + now[i + 1][j] + now[i][j - 1] + now[i][j + 1];
                next[i][j] = u + diffusion * (around - 4 * u) + 0.001 * u * (1 - u * u);
            }
        double(*spare)[n] = now;
        now = next;
        next = spare;
    }
    double miss = 0;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            miss += (now[i][j] - target[i][j]) * (now[i][j] - target[i][j]);
    free(now);
    free(next);
    return miss;
}
