// A flat index into an array of structs has rows and columns too.
// check: n=0, n=1, n=5, n=29
// explain: contraction, packed
typedef struct {
    double re, im;
} complex_number;

void multiply(int n, const complex_number *a, const complex_number *b, complex_number *c) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            complex_number sum = {0, 0};
            for (int k = 0; k < n; k++) {
                complex_number x = a[i * n + k], y = b[k * n + j];
                sum.re += x.re * y.re - x.im * y.im;
                sum.im += x.re * y.im + x.im * y.re;
            }
            c[i * n + j] = sum;
        }
}
