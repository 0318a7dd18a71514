/* Pointer arithmetic, rows and flat views. */
#include <stddef.h>

double walks(int n, const double *x, double *y) {
    const double *end = x + n;
    double sum = 0;
    while (x != end) *y++ = sum += *x++;
    for (double *p = y - 1; p >= y - n; --p) *p *= y - p;
    return sum;
}

void reverses(int n, float *x) {
    for (float *a = x, *b = &x[n]; a + 1 < b; a++, b--) {
        float t = *a;
        *a = b[-1];
        *(b - 1) = t;
    }
}

void rows(int n, int m, double a[n][m], double b[n][m]) {
    for (int i = 0; i < n; i++) {
        double *r = a[i];
        const double *s = *(b + i);
        for (int j = 0; j < m; j++) r[j] += s[j] + *(*(b + i) + m - 1 - j);
    }
}

void across_rows(int n, double a[16][16]) {
    double *p = &a[0][0];
    for (int i = 0; i < n * 16; i++) *p++ += a[i / 16][0];
}

void cast_flat(int n, int m, int k, float a[n][m][k]) {
    float *p = (float *)a;
    for (int i = 0; i < n * m * k; i++) p[i] = i;
    for (int i = 0; i < n && m && k; i++) a[i][m - 1][k / 2] = -1;
}

void cast_to_rows(int n, int m, double *flat) {
    double(*a)[m + 1] = (double(*)[m + 1])flat;
    double(*b)[4][2] = (void *)(flat + 1000);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) a[i][j] += b[i][j % 4][1] + i;
}

long row_pointers(int n, int m, int a[n + 1][m + 1]) {
    int(*row)[m + 1] = a;
    for (; row < a + n; row++) (*row)[m] = row[1][0];
    return row - a;
}

static double strided(int n, const double *x, int stride) {
    double sum = 0;
    for (int i = 0; i < n; i++) sum += x[i * stride];
    return sum;
}

void columns(int n, double a[16][16], double *y) {
    for (int j = 0; j < n; j++) y[j] = strided(n, &a[0][j], 16) + strided(n, a[j], 1);
}

static void add(int n, const float *x, const float *bias, float *y) {
    for (int i = 0; i < n; i++) y[i] = x[i] + (bias != NULL ? bias[i] : 0);
}

void optional(int n, int m, const float *x, const float *bias, float *y) {
    add(n, x, NULL, y);
    add(n, y, bias, y + 100);
    add(n, y, m % 2 ? bias : 0, y + 200);
}

void partly_optional(int n, int m, const float *x, const float *bias, float *y) {
    if (m % 2) bias = NULL;
    __asm__("");
    for (int i = 0; i < n; i++) y[i] = bias ? x[i] + bias[i] : x[i];
}

double best(int n, double *x) {
    double *most = NULL;
    for (double *p = x; p < x + n; p++)
        if (!most || *p > *most) most = p;
    if (most) *most = 0;
    return most ? most - x : -1;
}

static void bounds(int n, const double *x, double *least, int *where) {
    for (int i = 0; i < n; i++)
        if (x[i] < *least) *least = x[i], *where = i;
}

double out_parameters(int n, const double *x) {
    double least = 1;
    int where = -1;
    bounds(n, x, &least, &where);
    return least + where;
}

static void scale(void *data, int n) {
    float *x = data;
    for (int i = 0; i < n; i++) x[i] *= 2;
}

void through_void(int n, float *x) {
    scale(x + 1, n);
}

double partly_two_ends(int n, double *x) {
    double *end = x + n, sum = 0;
    __asm__("");
    while (x < end) sum += *x++;
    __asm__("");
    return sum + *x + (end - x);
}

void other_signedness(int n, signed char *s) {
    unsigned char *u = (unsigned char *)s;
    for (int i = 0; i < n; i++) {
        s[i] -= 8;
        u[i] /= 3;
    }
}

void partly_rows_of_pointers(int n, int m, double *x) {
    double *rows[16], **a = rows;
    for (int i = 0; i < n; i++) rows[i] = x + 20 * (n - i); // refused: holds pointers
    for (int i = 1; i < n; i++)                             // refused: holds pointers
        for (int j = 0; j < m; j++) a[i][j] += a[i - 1][j];
}

void grid_of_pointers(int n, const double *x, double *y) {
    for (int i = 0; i < n; i++) {
        const double *corner[2][2] = {{x, x + 1}, {x + i, y}};
        for (int k = 0; k < 4; k++) y[i] += corner[k / 2][k % 2][k];
    }
}

void set_on_an_earlier_trip(int n, const int *a, double *x) {
    double *previous = NULL;
    for (int i = 0; i < n; i++) {
        if (a[i] > 3 && i > a[0]) previous[1] += *previous;
        previous = x + i;
    }
}

static void shift(int n, float *y, int has_bias, const float *bias) {
    for (int i = 0; i < n; i++)
        if (has_bias) y[i] += bias[i];
}

void never_followed(int n, float *y) {
    shift(n, y, n < 0, NULL);
}

void neighbouring_rows(int n, double a[16][16]) {
    for (int i = 1; i < n; i++) {
        double *r = a[i];
        for (int j = 0; j < 16; j++) r[j] += r[j - 16];
    }
}
