/* The log-likelihood of n points of d dimensions under a mixture of k Gaussians. Each has a weight,
 * a mean, and the factor of its inverse covariance: the logarithm of its diagonal, and its lower
 * triangle, row by row. */
#include <math.h>

static double log_sum_exp(int n, const double *x) {
    double most = x[0];
    for (int i = 1; i < n; i++)
        most = fmax(most, x[i]);
    double sum = 0;
    for (int i = 0; i < n; i++)
        sum += exp(x[i] - most);
    return log(sum) + most;
}

double gmm(int n, int d, int k, const double weights[k], const double means[k][d],
           const double log_diagonals[k][d], const double triangles[k][d * (d - 1) / 2],
           const double x[n][d]) {
    double diagonals[k][d], log_determinants[k];
    for (int c = 0; c < k; c++) {
        log_determinants[c] = 0;
        for (int a = 0; a < d; a++) {
            diagonals[c][a] = exp(log_diagonals[c][a]);
            log_determinants[c] += log_diagonals[c][a];
        }
    }
    double total = 0;
    for (int i = 0; i < n; i++) {
        double terms[k], centred[d];
        for (int c = 0; c < k; c++) {
            for (int a = 0; a < d; a++)
                centred[a] = x[i][a] - means[c][a];
            double distance = 0;
            for (int a = 0; a < d; a++) {
                double whitened = diagonals[c][a] * centred[a];
                for (int b = 0; b < a; b++)
                    whitened += triangles[c][a * (a - 1) / 2 + b] * centred[b];
                distance += whitened * whitened;
            }
            terms[c] = weights[c] + log_determinants[c] - distance / 2;
        }
        total += log_sum_exp(k, terms);
    }
    return total - n * log_sum_exp(k, weights);
}
