double scaled(int n, const double y[n], const double target[n], double scale) {
    double sum = 0;
    for (int i = 0; i < n; i++)
        sum += (y[i] - target[i]) * (y[i] - target[i]);
    return scale * sum;
}
