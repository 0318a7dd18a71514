/* Much arithmetic for each element. */
#include <math.h>

void mandelbrot(int n, int limit, int counts[n][n]) {
    for (int row = 0; row < n; row++)
        for (int column = 0; column < n; column++) {
            double cx = 3.0 * column / n - 2, cy = 3.0 * row / n - 1.5, x = 0, y = 0;
            int count = 0;
            while (count < limit && x * x + y * y <= 4) {
                double next = x * x - y * y + cx;
                y = 2 * x * y + cy;
                x = next;
                count++;
            }
            counts[row][column] = count;
        }
}

static double normal_cdf(double x) {
    return 0.5 + 0.5 * erf(x / sqrt(2.0));
}

void black_scholes(int n, double rate, double volatility, const double *spot, const double *strike,
                   const double *years, double *price) {
    for (int i = 0; i < n; i++) {
        double spread = volatility * sqrt(years[i]);
        double d = (log(spot[i] / strike[i]) + rate * years[i]) / spread + spread / 2;
        price[i] =
            spot[i] * normal_cdf(d) - strike[i] * exp(-rate * years[i]) * normal_cdf(d - spread);
    }
}

/* With rows that overlap, the test on entry fails, so this shows what such a test costs. It divides
 * so that its time does not depend on where the arrays happen to lie. */
void overlapping_rows(int rows, int columns, int apart, const float *x, float *y) {
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < columns; j++)
            y[i * apart + j] += x[i] / (2 + x[j]);
}
