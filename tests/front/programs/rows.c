/* Rows of pointers, laid out in every way. All values are small integers, so sums are exact.
 * RUNS is how often kernels must run in a call; the layouts that overlap expect none. */
#include "report.h"

enum { N = 37, ROOM = N + 2 };
typedef enum layout { BLOCK, APART, INTERLEAVED, REVERSED, SHUFFLED, LAYOUTS } layout;

void product(int n, double **a, double **b, double **c) {
    for (int i = 0; i < n; i++) // threaded
        for (int j = 0; j < n; j++) {
            c[i][j] = 0;
            for (int k = 0; k < n; k++) c[i][j] += a[i][k] * b[k][j];
        }
}

void smooth(int n, double **in, double **out) {
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++) // vectorised
            out[i][j] = in[i - 1][j] + in[i + 1][j] + in[i][j - 1] + in[i][j + 1];
}

void masked(int n, double **in, double **out) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) { // vectorised
            out[i][j] = in[i][j];
            if (i > 0) out[i][j] += in[i][j] > 3 ? in[i - 1][j] : 0;
        }
}

void shift(size_t n, double **x, double **bias, double *sums) {
    for (size_t i = 0; i < n; i++) {
        double *row = x[i], sum = 0;
        for (size_t j = 0; j < n; j++) sum += row[j] += 1; // vectorised
        sums[i] = sum;
    }
    if (bias) x[0][0] += bias[0][0];
}

typedef struct grid {
    int n;
    double ***cells;
} grid;

double ***previous;

void cube(grid *g) {
    for (int i = 1; i < g->n; i++)
        for (int j = 0; j < g->n; j++)
            for (int k = 0; k < g->n; k++) // vectorised
                g->cells[i][j][k] += previous[i - 1][j][k] - previous[i][g->n - 1 - j][k];
}

void invert(int n, unsigned char **image) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) image[i][j] = (unsigned char)(255 - image[i][j]); // vectorised
}

/* These tables have entries that must not be read. */

void some_rows(int n, const int *exists, double **x) {
    for (int i = 0; i < n; i++) // left as written
        if (exists[i])
            for (int j = 0; j < n; j++) x[i][j] *= 2;
}

void missing_rows(int n, double **x) {
    for (int i = 0; i < n; i++) // left as written
        for (int j = 0; x[i] && j < n; j++) x[i][j] *= 2;
}

double *last_row(int n, double **x) {
    double *row = NULL;
    for (int i = 0; i < n; i++) { // left as written
        row = x[i];
        for (int j = 0; j < n; j++) row[j] += 1;
    }
    return row;
}

static double pool[3 * N * ROOM];

static void fill(double *row, int count) {
    static unsigned state;
    while (count--) row[count] = (state = state * 69069 + 1) >> 29;
}

static double **matrix(layout how, int which) {
    double **rows = malloc(N * sizeof *rows);
    for (int i = 0; i < N; i++) {
        int place = how == BLOCK         ? which * N + i
                    : how == INTERLEAVED ? 3 * i + which
                    : how == REVERSED    ? which * N + N - 1 - i
                                         : (which * N + i) * 10 % (3 * N);
        rows[i] = how == APART ? malloc(N * sizeof **rows) : pool + place * ROOM;
        fill(rows[i], N);
    }
    return rows;
}

static void show(const char *name, double **rows) {
    printf("%s", name);
    for (int i = 0; i < N; i++) print_hash(rows[i], N * sizeof **rows);
    puts("");
}

static void try_layout(layout how) {
    double **a = matrix(how, 0), **b = matrix(how, 1), **c = matrix(how, 2), sums[N];
    RUNS(1, product(N, a, b, c));
    RUNS(1, product(N, a, a, b));
    RUNS(1, smooth(N, c, a));
    RUNS(1, masked(N, b, c));
    RUNS(1, shift(N, c, NULL, sums));
    show("apart", a), show("apart", b), show("apart", c), print_hash(sums, sizeof sums);

    fill(a[0], N);
    RUNS(0, smooth(N, a, a));
    RUNS(0, shift(N, b, NULL, b[N / 2]));
    double *kept = c[20];
    c[20] = c[3];
    RUNS(0, smooth(N, b, c));
    RUNS(1, smooth(N, c, a));
    c[20] = b[30];
    RUNS(0, masked(N, b, c));
    c[20] = kept;
    if (how != APART) {
        c[20] = c[5] + 2;
        RUNS(0, masked(N, b, c));
    }
    show("shared", a), show("shared", b), show("shared", c);
    RUNS(0, product(0, NULL, NULL, NULL));
}

static void try_cubes(void) {
    grid g = {N, malloc(N * sizeof *g.cells)};
    previous = malloc(N * sizeof *previous);
    for (int i = 0; i < N; i++) g.cells[i] = matrix(APART, 0), previous[i] = matrix(APART, 0);
    RUNS(1, cube(&g));
    previous[7][9] = g.cells[30][2];
    RUNS(0, cube(&g));
    for (int i = 0; i < N; i++) show("cube", g.cells[i]);
}

static void try_gaps(void) {
    double **x = matrix(APART, 0), **few = malloc(2 * sizeof *few), *kept = x[4];
    few[0] = x[0], few[1] = x[1];
    some_rows(N, (int[N]){1, 1}, few);
    x[4] = NULL;
    missing_rows(N, x);
    x[4] = kept;
    printf("%d\n", last_row(N, x) == x[N - 1]);
    show("gaps", x);
    RUNS(1, invert(N, (unsigned char **)(void *)x));
    show("bytes", x);
}

int main(void) {
    for (layout how = BLOCK; how < LAYOUTS; how++) try_layout(how);
    try_cubes();
    try_gaps();
    return 0;
}
