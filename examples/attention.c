/* Scaled dot-product attention, written the way one would explain it: each of n tokens scores
 * every other, turns the scores into weights, and takes the weighted mean of their values.
 *
 *   firth explain examples/attention.c
 *   firth bench examples/attention.c n=1024 d=64 */
#include <math.h>

static void softmax(int n, float row[n]) {
    float largest = -INFINITY;
    for (int j = 0; j < n; j++)
        largest = fmaxf(largest, row[j]);

    float sum = 0;
    for (int j = 0; j < n; j++) {
        row[j] = expf(row[j] - largest);
        sum += row[j];
    }

    for (int j = 0; j < n; j++)
        row[j] /= sum;
}

void attention(int n, int d, const float query[n][d], const float key[n][d],
               const float value[n][d], float weight[n][n], float out[n][d]) {
    float scale = 1 / sqrtf((float)d);
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++) {
            float score = 0;
            for (int k = 0; k < d; k++)
                score += query[i][k] * key[j][k];
            weight[i][j] = scale * score;
        }
    }

    for (int i = 0; i < n; i++)
        softmax(n, weight[i]);

    for (int i = 0; i < n; i++) {
        for (int k = 0; k < d; k++) {
            out[i][k] = 0;
            for (int j = 0; j < n; j++)
                out[i][k] += weight[i][j] * value[j][k];
        }
    }
}
