/* Rows and columns that are reduced, and then scaled by the result. */
#include <math.h>

void softmax(int rows, int n, const float *x, float *y) {
    for (int r = 0; r < rows; r++, x += n, y += n) {
        float most = x[0], sum = 0;
        for (int i = 1; i < n; i++)
            if (x[i] > most) most = x[i];
        for (int i = 0; i < n; i++) {
            y[i] = expf(x[i] - most);
            sum += y[i];
        }
        for (int i = 0; i < n; i++)
            y[i] /= sum;
    }
}

static float mean(const float *x, int n) {
    float sum = 0;
    for (int i = 0; i < n; i++)
        sum += x[i];
    return sum / (float)n;
}

void layer_norm(int rows, int n, const float *x, const float *gain, const float *bias, float *y) {
    for (int r = 0; r < rows; r++) {
        const float *row = x + r * n;
        float centre = mean(row, n), squares = 0;
        for (int i = 0; i < n; i++)
            squares += (row[i] - centre) * (row[i] - centre);
        float scale = 1 / sqrtf(squares / (float)n + 1e-5f);
        for (int i = 0; i < n; i++)
            y[r * n + i] = (row[i] - centre) * scale * gain[i] + bias[i];
    }
}

void column_log_sum_exp(int rows, int n, const double x[rows][n], double y[n]) {
    for (int j = 0; j < n; j++) {
        double most = -INFINITY, sum = 0;
        for (int i = 0; i < rows; i++)
            most = fmax(most, x[i][j]);
        for (int i = 0; i < rows; i++)
            sum += exp(x[i][j] - most);
        y[j] = most + log(sum);
    }
}
