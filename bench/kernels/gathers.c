/* Reads at places that the data decides. */

/* Bilinear look-up in a square table, at coordinates from 0 up to but not including 1. */
void interpolate(int n, int size, const float *table, const float *x, const float *y, float *out) {
    for (int k = 0; k < n; k++) {
        float u = x[k] * (float)(size - 1), v = y[k] * (float)(size - 1);
        int i = (int)u, j = (int)v;
        float a = u - (float)i, b = v - (float)j;
        const float *cell = table + j * size + i;
        out[k] = (1 - b) * ((1 - a) * cell[0] + a * cell[1]) +
                 b * ((1 - a) * cell[size] + a * cell[size + 1]);
    }
}

typedef struct csr {
    int rows;
    int *starts, *columns;
    double *values;
} csr;

void csr_product(const csr *a, const double *x, double *y) {
    for (int i = 0; i < a->rows; i++) {
        double sum = 0;
        for (int k = a->starts[i]; k < a->starts[i + 1]; k++)
            sum += a->values[k] * x[a->columns[k]];
        y[i] = sum;
    }
}
