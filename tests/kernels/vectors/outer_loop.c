// check: n=0 degree=3, n=1 degree=0, n=5 degree=1, n=103 degree=7
// explain: vectorised as an outer loop
void polynomial(int n, int degree, const double c[degree], const double x[n], double y[n]) {
    for (int i = 0; i < n; i++) {
        double value = 0;
        for (int k = 0; k < degree; k++)
            value = value * x[i] + c[k];
        y[i] = value;
    }
}
