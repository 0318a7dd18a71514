/* Nests that get a thread for each trip. */
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

/* Its names are words of OpenCL, CUDA or their headers. */
void words(int kernel, float half, const float *global, float *threadIdx) {
    for (int local = 0; local < kernel; local++) {
        float dot = half * global[local], uint = dot + 1;
        threadIdx[local] = uint * uint - fabsf(dot);
    }
}

void five_loops(int n, const float x[n][3][n][5][n], float y[n][3][n][5][n]) {
    for (int a = 1; a < n; a++)
        for (int b = 0; b < 3; b++)
            for (int c = 0; c < n - 2; c++)
                for (int d = 1; d < 5; d++)
                    for (int e = 2; e < n; e++)
                        y[a][b][c][d][e] = x[a - 1][b][c + 2][d - 1][e - 2];
}

void triangle(int n, double a[n][n]) {
    for (int i = 0; i < n; i++)
        for (int j = i + 1; j < n; j++)
            a[i][j] = a[j][i] * 2;
}

void transposed(int batch, int n, int m, const float x[batch][n][m], float y[batch][m][n]) {
    for (int b = 0; b < batch; b++)
        for (int i = 0; i < n; i++)
            for (int j = 0; j < m; j++)
                y[b][j][i] = x[b][i][j] + (float)j;
}

void integers(int n, bool negates, const uint8_t *x, const uint64_t *wide, int8_t *y, bool *odd) {
    static const int squares[] = {0, 1, 4, 9};
    for (int i = 0; i < n; i++) {
        uint64_t mixed = (wide[i] * 0x9e3779b97f4a7c15ULL) >> (x[i] & 63);
        int value = squares[x[i] % 4] + (int)(mixed % 7) - (i - 5) / 3;
        y[i] = (int8_t)(negates ? -value : value);
        odd[i] = mixed & 1;
    }
}

/* The window has a constant size, and the history does not. */
void private_arrays(int n, int depth, const float x[depth][n], float y[n]) {
    for (int i = 0; i < n; i++) {
        float window[3], history[depth + 1];
        for (int k = 0; k < 3; k++)
            window[k] = (float)(i + k);
        history[0] = 0;
        for (int k = 0; k < depth; k++)
            history[k + 1] = 0.5f * history[k] + x[k][i] * window[k % 3];
        y[i] = history[depth] + history[depth / 2];
    }
}

void shortest_paths(int n, float d[n][n]) {
    for (int k = 0; k < n; k++)
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                d[i][j] = fminf(d[i][j], d[i][k] + d[k][j]);
}
