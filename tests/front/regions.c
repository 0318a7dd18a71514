/* Where regions begin and end, and which variables cross their edges. */
#define BREAK_HERE __asm__("")
#define CLEAR(x, n) for (int i_ = 0; i_ < (n); i_++) (x)[i_] = 0
#define TWO(x, n) for (int i_ = 0; i_ < (n); i_++) (x)[i_] += 1; BREAK_HERE
#define BUMP(x) x += 1;
#define ID(x) x

int partly_counters(int n, int m, double *x) {
    int i, j, t, kept = 7;
    double scratch;
    BREAK_HERE;
    for (i = 0; i < n; i++)
        for (j = 0; j < m; j++) {
            scratch = x[j];
            x[i] += scratch;
            if (scratch > 1) kept = j;
        }
    BREAK_HERE;
    for (t = 0; t < 2; t++) { // refused: `asm`
        x[t] += i;
        BREAK_HERE;
        for (i = 0; i < m; i++) x[i] *= 2;
    }
    return kept;
}

double partly_addresses(int n, const double *x) {
    double sum = 1, *alias = &sum;
    BREAK_HERE;
    for (int i = 0; i < n; i++) sum += x[i];
    BREAK_HERE;
    return *alias;
}

double partly_declarations(int n, double *x) {
    typedef float real;
    double first = x[0];
    for (int i = 0; i < n; i++) x[i] += first;
    double t[4] = {1, 2, 3, 4}, *p = t;
    for (int i = 0; i < 4; i++) p[i] += x[i];
    BREAK_HERE;
    return (real)first + p[2];
}

double partly_kept_alive(int n, double *x) {
    double *p;
    double t[4] = {1, 2, 3, 4};
    p = t;
    for (int i = 0; i < n; i++) t[i % 4] += x[i];
    BREAK_HERE;
    return p[2];
}

int partly_returns(int n, const int *a) {
    BREAK_HERE;
    for (int i = 0; i < n; i++)
        if (a[i] == 3) return i;
    BREAK_HERE;
    for (int i = 0;; i++)
        if (a[i] == 5) return -i;
}

void partly_positions(int n, int m, double *x) {
    if (n > 3) for (int i = 0; i < n; i++) x[i]++;
    else if (m > 2) BREAK_HERE;
    else while (n < 3) x[n++]--;
    switch (m) {
    case 1: BREAK_HERE; break;
    case 3: for (int i = 0; i < n; i++) x[i] *= 3; break;
    default: CLEAR(x + 20, n);
    }
    do // refused: `asm`
        for (int i = 0; i < n; i++) BUMP(x[i])
    while (({ BREAK_HERE; m-- > 8; }));
    for (int i = 0; i < n; i++) x[i] += ID(m);
}

void partly_inside_macros(int n, double *x) {
    TWO(x, n); // refused: part of a macro
}

void partly_outer_jumps(int n, int m, double *x) {
    for (int t = 0; t < m; t++) { // refused: `asm`
        BREAK_HERE;
        for (int i = 0; i < n; i++) x[i] += t;
        if (x[0] > 5) break;
        for (int i = 0; i < n; i++) x[i] /= 2;
    }
}

void partly_changed_extents(int n, int m, double a[n + 1][m + 1]) {
    double t[m + 1][n + 1];
    int rows = n, columns = m;
    n = m = 0;
    BREAK_HERE;
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < columns; j++) a[i][j] += t[j][i] = i + n + m;
    BREAK_HERE;
    if (rows && columns) a[0][0] = t[columns - 1][rows - 1];
}

void conditionals(int n, double *x) {
#ifndef NEVER_DEFINED
    for (int i = 0; i < n; i++) x[i] += 1;
#else
    for (int i = 0; i < n; i++) x[i] += 2;
#endif
    for (int i = 0; i < n; i++) {
#if 0
        x[i] = 0;
#elif defined(ID)
        x[i] *= __LINE__;
#endif
    }
}

int partly_lines(int n, int *a) {
    for (int i = 0; i < n; i++) a[i] = i;
    BREAK_HERE;
    return __LINE__ + sizeof __FILE__;
}

double partly_address_taken_later(int n, const double *x) {
    double sum = 1, other = 2, *p = &sum;
    for (int t = 0; t < 2; t++) { // refused: `asm`
        for (int i = 0; i < n; i++) other += x[i] + *p / 4;
        BREAK_HERE;
        p = &other;
    }
    double last = 3;
    BREAK_HERE;
    for (int i = 0; i < n; i++) last += x[i];
    BREAK_HERE;
    return other + *&last;
}
