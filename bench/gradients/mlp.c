/* The cross-entropy of a classifier with two hidden layers, a row at a time. */
#include <math.h>

static void dense(int rows, int columns, const float w[rows][columns], const float *bias,
                  const float *x, float *y) {
    for (int j = 0; j < rows; j++) {
        float sum = bias[j];
        for (int i = 0; i < columns; i++)
            sum += w[j][i] * x[i];
        y[j] = sum;
    }
}

float mlp(int n, int d, int h, int classes, const float x[n][d], const int labels[n],
          const float w1[h][d], const float b1[h], const float w2[h][h], const float b2[h],
          const float w3[classes][h], const float b3[classes]) {
    float loss = 0;
    for (int row = 0; row < n; row++) {
        float first[h], second[h], scores[classes];
        dense(h, d, w1, b1, x[row], first);
        for (int j = 0; j < h; j++)
            first[j] = tanhf(first[j]);
        dense(h, h, w2, b2, first, second);
        for (int j = 0; j < h; j++)
            second[j] = second[j] > 0 ? second[j] : 0;
        dense(classes, h, w3, b3, second, scores);
        float most = scores[0], sum = 0;
        for (int c = 1; c < classes; c++)
            most = fmaxf(most, scores[c]);
        for (int c = 0; c < classes; c++)
            sum += expf(scores[c] - most);
        loss += logf(sum) + most - scores[labels[row]];
    }
    return loss / (float)n;
}
