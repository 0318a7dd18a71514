/* What stays as written, with the loops around and inside it still taken. */
#include <assert.h>
#include <complex.h>
#include <stdio.h>
#include <stdlib.h>

void partly_prints(int n, int m, double *x) {
    for (int t = 0; t < m; t++) { // refused: line 11: `printf` does input or output
        double sum = 0;
        for (int i = 0; i < n; i++) sum += x[i];
        if (sum > 1e300) printf("%d\n", t);
        for (int i = 0; i < n; i++) x[i] -= sum / 16;
    }
}

void partly_asserts(int n, double *x) {
    assert(n >= 0);
    for (int i = 0; i < n; i++) x[i]++;
    for (int i = 0; i < n; i++) assert(x[i] < 9); // refused: -DNDEBUG
}

int partly_volatile(int n) {
    volatile int count = 0;
    for (int i = 0; i < n; i++) count++; // refused: volatile
    return count;
}

int partly_jumps(int n, int *a) {
    int sum = 0, i = 0, rounds = 0;
again:
    sum += i;
    for (i = 0; i < n; i++) a[i] += sum & 3;
    if (++rounds < 3) goto again;
    for (int j = 0; j < n; j++) // refused: `goto`
        if (a[j] > 14) goto done;
    if (n % 2) goto inside;
    while (sum < 40) { // refused: `goto`
        sum += 5;
    inside:
        sum++;
    }
done:
    return sum;
}

int partly_dead_label(int n) {
    int sum = 0;
    if (n > 3) goto inside;
    for (int i = 0; i < n; i++) sum += i;
    if (0) {
    inside:
        sum = 9;
    }
    return sum;
}

static int factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }
static double twice(double x) { return 2 * x; }

void partly_calls(int n, double *x) {
    double (*f)(double) = twice;
    for (int i = 0; i < n; i++) x[i] = factorial(i % 5); // refused: `factorial` is recursive
    for (int i = 0; i < n; i++) x[i] = f(x[i]);          // refused: through a pointer
    for (int i = 0; i < n; i++) x[i] += atoi("3");       // refused: the body of `atoi` is not known
}

double partly_types(int n, const float *x) {
    union { float f; int i; } u = {0};
    struct { int low : 3; } bits = {0};
    double complex z = 1;
    for (int i = 0; i < n; i++) u.f += x[i];          // refused: a union
    for (int i = 0; i < n; i++) bits.low = i & 3;     // refused: a bit-field
    for (int i = 0; i < n; i++) z *= x[i] + I;        // refused: _Complex
    return u.i + bits.low + creal(z);
}

int partly_duff(int n, int *a) {
    int i = 0;
    switch (n % 2) {
    case 0:
        do { // refused: a `case` inside another statement
            a[i++] = 1;
            __attribute__((fallthrough));
        case 1: a[i++] = 2;
        } while (i < n);
    }
    return i;
}

static void count(int *released) { srand(*released); }

int partly_cleanup(int n) {
    for (int i = 0; i < n; i++) { // refused: `cleanup`
        __attribute__((cleanup(count))) int token = i;
    }
    return n ? rand() : 0;
}

static int ticket(void) {
    static int issued;
    return issued++;
}

void partly_static_in_helper(int n, int *a) {
    for (int i = 0; i < n; i++) a[i] = ticket(); // refused: `issued` is a static local
}
