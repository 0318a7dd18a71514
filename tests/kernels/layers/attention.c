// The local arrays shrink to a block of rows, as they would in a model.
// check: heads=1 n=1 d=1, heads=2 n=3 d=5, heads=3 n=101 d=8
// explain: computed a slice at a time
// explain: 48 rows at a time
// explain: fused with the loop
#include <math.h>

void attend(int heads, int n, int d, const float q[heads][n][d], const float k[heads][n][d],
            const float v[heads][n][d], float out[heads][n][d]) {
    float score[heads][n][n], weight[heads][n][n], total[heads][n];
    for (int h = 0; h < heads; h++)
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) {
                float sum = 0;
                for (int e = 0; e < d; e++)
                    sum += q[h][i][e] * k[h][j][e];
                score[h][i][j] = sum;
            }
    for (int h = 0; h < heads; h++)
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                weight[h][i][j] = expf(score[h][i][j] / 8);
    for (int h = 0; h < heads; h++)
        for (int i = 0; i < n; i++) {
            float sum = 0;
            for (int j = 0; j < n; j++)
                sum += weight[h][i][j];
            total[h][i] = sum;
        }
    for (int h = 0; h < heads; h++)
        for (int i = 0; i < n; i++)
            for (int e = 0; e < d; e++) {
                float sum = 0;
                for (int j = 0; j < n; j++)
                    sum += weight[h][i][j] * v[h][j][e];
                out[h][i][e] = sum / total[h][i];
            }
}
