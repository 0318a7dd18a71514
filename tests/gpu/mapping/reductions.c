/* Rows that get a block each, and long reductions. */
#include <math.h>

void softmax(int rows, int n, const float *x, float *y) {
    for (int r = 0; r < rows; r++) {
        float most = -INFINITY, sum = 0;
        for (int i = 0; i < n; i++)
            most = fmaxf(most, x[r * n + i]);
        for (int i = 0; i < n; i++) {
            y[r * n + i] = expf(x[r * n + i] - most);
            sum += y[r * n + i];
        }
        for (int i = 0; i < n; i++)
            y[r * n + i] /= sum;
    }
}

/* Each thread reads what others have stored, and one stores the row's own results. */
void smoothed(int rows, int n, const float x[rows][n], float y[rows][n], float norms[rows]) {
    for (int r = 0; r < rows; r++) {
        float squares[n + 1], sum = 0;
        for (int i = 0; i < n; i++)
            squares[i] = x[r][i] * x[r][i];
        squares[n] = 1;
        for (int i = 0; i < n; i++)
            sum += squares[i];
        norms[r] = sqrtf(sum);
        if (sum > 1)
            for (int i = 0; i < n; i++)
                y[r][i] = (squares[n - i] + squares[i]) / norms[r];
    }
}

double moments(int n, const double *x, double *extremes, int *positive) {
    double sum = 0, least = INFINITY, most = -INFINITY;
    int count = 0;
    for (int i = 0; i < n; i++) {
        sum += x[i] * x[i];
        least = x[i] < least ? x[i] : least;
        most = x[i] > most ? x[i] : most;
        count += x[i] > 0;
    }
    extremes[0] = least;
    extremes[1] = most;
    *positive = count;
    return sum;
}

void column_sums(int rows, int n, const double x[rows][n], double y[n]) {
    for (int r = 0; r < rows; r++)
        for (int i = 0; i < n; i++)
            y[i] += x[r][i];
}

double sum_of_norms(int rows, int n, const double x[rows][n]) {
    double total = 0;
    for (int r = 0; r < rows; r++) {
        double sum = 0;
        for (int i = 0; i < n; i++)
            sum += x[r][i] * x[r][i];
        total += sqrt(sum);
    }
    return total;
}

int place_of_greatest(int n, const double *x) {
    int place = -1;
    double most = -0.5;
    for (int i = 0; i < n; i++)
        if (x[i] * x[i] - x[i] > most) {
            most = x[i] * x[i] - x[i];
            place = i;
        }
    return place;
}

void last_of_least(int n, int m, const int x[n][m], int places[n]) {
    for (int i = 0; i < n; i++) {
        int place = 0;
        for (int j = 1; j < m; j++)
            if (x[i][j] <= x[i][place]) place = j;
        places[i] = place;
    }
}
