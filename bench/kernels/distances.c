/* Distances between two sets of points in d dimensions. */
#include <float.h>
#include <math.h>

static float squared_distance(const float *p, const float *q, int d) {
    float sum = 0;
    for (int k = 0; k < d; k++)
        sum += (p[k] - q[k]) * (p[k] - q[k]);
    return sum;
}

void pairwise_distances(int n, int m, int d, const float *x, const float *y, float *distance) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++)
            distance[i * m + j] = sqrtf(squared_distance(x + i * d, y + j * d, d));
}

void nearest_centre(int n, int m, int d, const float *x, const float *centres, int *nearest) {
    for (int i = 0; i < n; i++) {
        float least = FLT_MAX;
        int best = 0;
        for (int j = 0; j < m; j++) {
            float distance = squared_distance(&x[i * d], &centres[j * d], d);
            if (distance < least) {
                least = distance;
                best = j;
            }
        }
        nearest[i] = best;
    }
}
