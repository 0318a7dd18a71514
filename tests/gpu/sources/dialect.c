/* C that C++ would reject, or take in another way. It must print the same from a .cu file. */
#include "dialect.h"

#include <complex.h>
#include <math.h>
#include <stdalign.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dialect.h"

#ifndef M_PIf
#define M_PIf 3.0f
#endif

_Static_assert(sizeof(side) == sizeof(int), "an enum is an int");

const double shared_table[] = {1, 2, 3}, shared_scale = 0.5;
double std = 4, rsqrt;
static _Alignas(64) char line[3];
static alignas(double) char cell[3];
static _Thread_local int calls;

double norm(register int n, const double x[static restrict n]) {
    double sum = 0;
    while (n--)
        sum += x[n];
    return sum;
}

static int max(int this, int class) {
    return this < class ? this : class; /* not CUDA's */
}

inline int twice(int new) {
    return 2 * new;
}
extern int twice(int);

double trace(int n, const double a[restrict n][n]) {
    static double sum;
    for (int i = 0; i < n; i++)
        printf("%g ", sum += a[i][i]);
    return sum + sizeof *a;
}

static void number(int n, int m, double (*a)[m], double MATRIX(b, n),
                   float c[][n][m + 1]) { /* lines stay */
    double(*rows)[m] = n > 1 ? a : a + 1;
    a[1][2] = rows[0][1] = __LINE__;
    b[1][1] = sizeof *b;
    c[1][1][1] = sizeof *c;
}

static int count(bool counts) {
    calls++;
    if (counts) return calls;
}

static void arrays(int n) {
    double(*a)[n] = calloc(n, sizeof *a), fixed[3][3] = {{0}};
    float c[2][3][4] = {{{0}}};
    number(n, n, a, fixed, c);
    printf("%g %g %g\n", a[1][2], fixed[1][1], c[1][1][1]);
    printf("%g\n", trace(n, fixed));
    free(a);
    a = (void *)fixed;
    printf("%g\n", a[1][1]);
}

static void pointers(const char *text) {
    int *whole;
    float2 *pair;
    NEW(whole, 2);
    NEW(pair, 2);
    pair[1] = (float2){.y = 7};
    void *any = text ? (void *)whole : NULL;
    int *same = any, *either = text ? any : NULL, *none = (void *)0;
    char *comma = strchr(text, ',');
    printf("%d %d %d %s %g\n", same == any, either == whole, !none, comma, pair[1].y);
    free(whole);
    free(pair);
}

static void numbers(float x, double big, long wide) {
    printf("%a %a %a\n", sqrt(x), ROOT(x + 1), pow(x, 2) + exp(x));
    printf("%g %g %d\n", (double)abs(big), (double)abs(wide), isinf(big / 0.0) + !signbit(x));
    float narrowed[] = {wide, big, M_PIf};
    double complex z = cexp(x * I);
    printf("%a %a %g %a\n", narrowed[0], narrowed[1], narrowed[2], cimag(z));
}

static void enums(int given) {
    side s = given;
    enum colour last = RED;
    for (enum colour c = RED; c < BLUE; c++)
        last += 1;
    static const enum { LOW, HIGH } level = 1;
    printf("%d %d %d %d\n", s - 1 < 0, last, level, LEFT - 1 < 0);
}

int main(void) {
    arrays(3);
    pointers("a,b");
    numbers(2.1f, -2.5, (1L << 32) + 5);
    enums(0);
    count(false);
    printf("%g %d %d %d %d\n", norm(3, shared_table) * std + rsqrt, max(1, 2), twice(4), LANGUAGE,
           count(true));
    printf("%zu %zu %s:%d\n", __alignof__(line), __alignof__(cell), __FILE__, __LINE__);
}
