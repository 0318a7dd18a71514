/* The squared error of an LSTM that predicts each next element of one sequence. */
#include <math.h>

static float sigmoid(float x) {
    return 1 / (1 + expf(-x));
}

float lstm(int steps, int d, int h, const float x[steps + 1][d], const float w[4 * h][d],
           const float u[4 * h][h], const float bias[4 * h], const float readout[d][h]) {
    float hidden[h], cell[h], gates[4 * h], loss = 0;
    for (int j = 0; j < h; j++)
        hidden[j] = cell[j] = 0;
    for (int t = 0; t < steps; t++) {
        for (int g = 0; g < 4 * h; g++) {
            float sum = bias[g];
            for (int i = 0; i < d; i++)
                sum += w[g][i] * x[t][i];
            for (int j = 0; j < h; j++)
                sum += u[g][j] * hidden[j];
            gates[g] = sum;
        }
        for (int j = 0; j < h; j++) {
            cell[j] = sigmoid(gates[h + j]) * cell[j] + sigmoid(gates[j]) * tanhf(gates[2 * h + j]);
            hidden[j] = sigmoid(gates[3 * h + j]) * tanhf(cell[j]);
        }
        for (int i = 0; i < d; i++) {
            float error = -x[t + 1][i];
            for (int j = 0; j < h; j++)
                error += readout[i][j] * hidden[j];
            loss += error * error;
        }
    }
    return loss / (float)steps;
}
