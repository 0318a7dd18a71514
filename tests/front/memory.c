/* Local arrays, the heap, memset and its kin. */
#pragma GCC diagnostic ignored "-Wmissing-braces"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

double initialisers(int n, const double *x) {
    double sum = 0;
    for (int i = 0; i < n; i++) {
        double a[3][2] = {{x[i], 1}, 2, 3, [2][1] = i}, zeros[40] = {0};
        int order[] = {[3] = 1, 2, [0] = 4};
        const float weights[2][2] = {{1.f / 3, -2}, {1e3}};
        zeros[i] = 1;
        for (int j = 0; j < 6; j++)
            sum += a[j / 2][j % 2] * order[j % 5] + zeros[j] + weights[j & 1][j / 3];
    }
    return sum;
}

void variable_length(int n, int m, double *x) {
    double t[n + 1][m + 1];
    int rows = n;
    n = 0;
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < m; j++) t[i][j] = x[i] * j + n++;
    for (int j = 0; j < m; j++)
        for (int i = 0; i < rows; i++) x[j] += t[i][j];
}

static void *checked(size_t size) {
    void *memory = malloc(size);
    if (memory == NULL) {
        fprintf(stderr, "out of memory\n");
        exit(1);
    }
    return memory;
}

void temporaries(int n, int m, double *x) {
    double *t = (double *)checked(sizeof(double) * (n + 1));
    float(*rows)[m + 1] = malloc((n + 1) * sizeof *rows);
    int *counts = calloc(16, sizeof(int));
    for (int i = 0; i < n; i++) t[i] = rows[i][m] = x[i] * 2;
    for (int i = 0; i < n; i++) {
        long *each = malloc(8 * (size_t)i + 8);
        each[i] = counts[i % 3]++;
        x[i] = t[n - 1 - i] + rows[i][m] + each[i];
        free(each);
    }
    free(t);
    free(rows);
    free(counts);
}

void fills(int n, int m, double a[n + 1][m + 1], int *b, unsigned char *c, float d[8][8]) {
    memset(a, 0, sizeof(double) * n * (m + 1));
    memset(a[n], 0, m * sizeof a[0][0]);
    memset(b + 1, 0xff, n * sizeof *b);
    memset(c, m, n);
    memset(&d[1][0], 0, 2 * sizeof d[0]);
    for (int i = 0; i < n; i++) a[i][m] += b[i];
}

void part_of_a_row(int n, float d[8][8]) {
    memset(d, 0, n * sizeof(float));
    for (int i = 0; i < 8; i++) d[i][1] += 1;
}

void copies(int n, int m, double a[16][16], double *flat) {
    double saved[16][16];
    memcpy(saved, a, sizeof saved);
    memcpy(flat, a, n * sizeof a[0]);
    for (int i = 0; i < n; i++) memcpy(a[i], saved[n - 1 - i], m * sizeof(double));
    memmove(flat + 1, flat, n * sizeof *flat);
    memmove(flat + 20, flat + 22, m * sizeof *flat);
}

double partly_freed_later(int n, double *x) {
    double *t = malloc((n + 1) * sizeof *t), sum = 0;
    for (int i = 0; i <= n; i++) t[i] = x[i] + 1;
    __asm__("");
    for (int i = 0; i <= n; i++) sum += t[i];
    free(t);
    return sum;
}

void partly_allocated_in_a_branch(int n, double *x) {
    double *t = NULL;
    if (n > 3) t = calloc(n, sizeof *t);
    for (int i = 0; i < n; i++) x[i] = t ? t[i] : 1;
    free(t);
}

void partly_bits(int n, const float *x, unsigned *y) {
    for (int i = 0; i < n; i++) memcpy(&y[i], &x[i], 4);
    for (int i = 0; i < n / 2; i++) memcpy(&y[i], &x[i], 8); // refused: cast to a type
}

#define REAL float
typedef double wide;

void sizes_of_types(int n, int m, double *a) {
    for (int i = 0; i < n; i++)
        a[i] = sizeof(double[n][i + 1]) + sizeof(REAL[3][m + 1]) + sizeof(wide[i + 1][2]);
}
