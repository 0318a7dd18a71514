#include "gravity.h"

#include <math.h>

void attract(int n, const double *mass, const double *x, const double *y, double *ax, double *ay) {
    for (int i = 0; i < n; i++) {
        ax[i] = ay[i] = 0;
        for (int j = 0; j < n; j++) {
            double dx = x[j] - x[i], dy = y[j] - y[i];
            double squared = dx * dx + dy * dy + 0.01;
            double pull = mass[j] / (squared * sqrt(squared));
            ax[i] += pull * dx;
            ay[i] += pull * dy;
        }
    }
}
