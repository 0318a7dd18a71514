/* Regions inside and around OpenMP's constructs, on three threads. Sums are of small integers. */
#include "report.h"

#include <omp.h>

enum { N = 48, M = 300 };
double grid[N][M], totals[N];
int order[N];

void orphan(int m) {
#pragma omp for
    for (int i = 0; i < N; i++)                        // `omp for` shares
        for (int j = 0; j < m; j++) grid[i][j] += i + j; // vectorised
}

void collapsed(int m) {
#pragma omp for collapse(2)
    for (int i = 0; i < N; i++) {
        for (int half = 0; half < 2; half++) { // OpenMP shares
            double *row = grid[i] + half * m;
            for (int j = 0; j < m; j++) row[j] += 1; // vectorised
        }
    }
}

void scattered(int n, int m) {
    int j;
#pragma omp parallel for private(j)
    for (int i = 0; i < n; i++)                         // Firth would not
        for (j = 0; j < m; j++) grid[order[i]][j] += i; // vectorised
}

double in_phases(int m) {
    double total = 0;
#pragma omp parallel default(none) shared(total, grid, totals, m)
    {
        int own = omp_get_thread_num();
        double sum = 0;
        for (int j = 0; j < m; j++) grid[own][j] = own + j; // vectorised
#pragma omp barrier
        for (int j = 0; j < m; j++) sum += grid[(own + 1) % 3][j]; // vectorised
#pragma omp critical
        total += sum;
    }
    return total;
}

int any_large(int m) {
    int found = 0;
#pragma omp parallel
    {
        int own = omp_get_thread_num();
        for (int j = 0; j < m; j++) // threads share `found`
            if (grid[own][j] > m) found = 1;
    }
    return found;
}

double spare;

void races(int m) {
#pragma omp for
    for (int i = 0; i < N; i++)
        for (int j = 0; j < m; j++) { // threads share `spare`
            spare = grid[i][j] / 3;
            grid[i][j] = spare * spare;
        }
}

double factor = 2;

static double scaled(double x) {
    return factor * x;
}

void hidden(int m) {
#pragma omp parallel default(none) shared(grid, m)
    {
        int own = omp_get_thread_num();
        for (int j = 0; j < m; j++) grid[own][j] = scaled(grid[own][j]); // OpenMP hides
    }
}

int visits;
#pragma omp threadprivate(visits)

int own_visits(int n) {
#pragma omp parallel for schedule(static)
    for (int i = 0; i < n; i++) visits += order[i] >= 0; // has its own `visits`
    return visits;
}

void sized(int n, int m, int threads) { // NOLINT(clang-diagnostic-unused-parameter): the pragma uses it
#pragma omp parallel for num_threads(threads) if (n > 2)
    for (int i = 0; i < n; i++) // threaded
        for (int j = 0; j < m; j++) totals[i] += grid[i][j];
}

int main(void) {
    for (int i = 0; i < N; i++) order[i] = i * 7 % N;
    RUNS(N, _Pragma("omp parallel") orphan(M));
    RUNS(2 * N, _Pragma("omp parallel") collapsed(M / 2));
    RUNS(N, scattered(N, M));
    RUNS(6, printf("%g\n", in_phases(M)));
    RUNS(0, printf("%d\n", any_large(M)));
    RUNS(0, hidden(M));
    RUNS(0, printf("%d\n", own_visits(N)));
    RUNS(1, sized(N, M, 2));
    RUNS(1, sized(2, M, 2));
    printf("%d\n", omp_get_max_threads());
    print_hash(grid, sizeof grid);
    print_hash(totals, sizeof totals);
    return 0;
}
