/* Compares the prelude's math with libm in long double, and its widths with one another.
 * check.py puts the cases before this file. Usage: PROGRAM SAMPLES
 * Prints "NAME TYPE WORST_ULP" for each function, and fails if a stated bound does not hold. */
#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH = 64 };

typedef struct arguments {
    double x[BATCH], y[BATCH], z[BATCH];
} arguments;

static const double edges[] = {0,
                               0.5,
                               1,
                               1.5,
                               2,
                               2.5,
                               3,
                               10,
                               0.1,
                               1e-9,
                               1e-30,
                               1e30,
                               1e-300,
                               1e300,
                               0x1p-149,
                               0x1p-1074,
                               FLT_MIN,
                               FLT_MAX,
                               DBL_MIN,
                               DBL_MAX,
                               88.72,
                               88.73,
                               103.9,
                               104,
                               709.78,
                               709.79,
                               745.1,
                               745.2,
                               127,
                               128,
                               149,
                               150,
                               1023,
                               1024,
                               1074,
                               1075,
                               0x1p17,
                               0x1p40,
                               0x1p24 - 1,
                               0x1p53 - 1,
                               0x1p23 + 1,
                               0x1p52 + 1,
                               0x1.fffffep-2,
                               0x1.fffffffffffffp-2,
                               0x1.fffffep-1,
                               0x1.fffffffffffffp-1,
                               INFINITY,
                               NAN};
enum { EDGE_COUNT = 2 * sizeof edges / sizeof edges[0] };

static double edge(long number) {
    return edges[number % EDGE_COUNT / 2] * (number % 2 ? -1 : 1);
}

static uint64_t random_bits(uint64_t *state) {
    *state ^= *state << 13;
    *state ^= *state >> 7;
    *state ^= *state << 17;
    return *state;
}

static double uniform(uint64_t *state, double least, double most) {
    return least + (most - least) * (double)(random_bits(state) >> 11) * 0x1p-53;
}

static double random_argument(uint64_t *state, int is_float) {
    double range = is_float ? 150 : 1075, unit = uniform(state, -1, 1);
    switch (random_bits(state) % 8) {
    case 0: return ldexp(unit, (int)uniform(state, -range, range));
    case 1: return unit * range;
    case 2: return 1 + ldexp(unit, (int)uniform(state, -30, 0));
    case 3: return rint(exp2(uniform(state, 0, is_float ? 18 : 42))) * 0x1.921fb54442d18p0;
    case 4: return ldexp(unit, (int)uniform(state, -8, 45));
    case 5: return unit * 8;
    case 6: return unit;
    default: return unit + 1;
    }
}

/* Exponents that spread pow's results over the whole range, and whole ones for negative bases. */
static double random_exponent(uint64_t *state, double x, int is_float) {
    double y = uniform(state, -1, 1) * (is_float ? 152 : 1080) / log2(fabs(x));
    if (random_bits(state) % 4 == 0) y = uniform(state, -8, 8);
    return x < 0 && random_bits(state) % 8 ? rint(y) : y;
}

static void set_arguments(const math_case *c, arguments *a, int k, double x, double y, double z) {
    a->x[k] = c->is_float ? (float)x : x;
    a->y[k] = c->is_float ? (float)y : y;
    a->z[k] = c->is_float ? (float)z : z;
}

static long double reference(const math_case *c, double x, double y, double z) {
    if (c->unary) return c->unary(x);
    if (c->binary) return c->binary(x, y);
    return c->is_float ? fmaf((float)x, (float)y, (float)z) : fma(x, y, z);
}

static int is_same(double a, double b) {
    return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

static double error_in_ulps(const math_case *c, double got, long double want) {
    double rounded = c->is_float ? (float)want : (double)want;
    if (c->bound == 0 || !isfinite(rounded) || want == 0) {
        int any_zero = strncmp(c->name, "fmin", 4) == 0 || strncmp(c->name, "fmax", 4) == 0;
        return is_same(got, rounded) || (any_zero && got == rounded) ? 0 : INFINITY;
    }
    if (isnan(got) || !signbit(got) != !signbit(rounded)) return INFINITY;
    int exponent = ilogbl(want), least = c->is_float ? FLT_MIN_EXP - 1 : DBL_MIN_EXP - 1;
    int last_place = (exponent > least ? exponent : least) - (c->is_float ? 23 : 52);
    return (double)ldexpl(fabsl(got - want), -last_place);
}

static void fail(const math_case *c, const arguments *a, int k, const char *what, double got) {
    printf("%s in %s of (%a, %a, %a) gives %a: %s\n", c->name, c->is_float ? "float" : "double",
           a->x[k], a->y[k], a->z[k], got, what);
    exit(1);
}

static double check_batch(const math_case *c, const arguments *a, double bound) {
    double scalar[BATCH], vector[BATCH], worst = 0;
    c->widths[0](BATCH, a->x, a->y, a->z, scalar);
    for (int w = 1; c->widths[w]; w++) {
        c->widths[w](BATCH, a->x, a->y, a->z, vector);
        for (int k = 0; k < BATCH; k++)
            if (!is_same(scalar[k], vector[k])) fail(c, a, k, "not as the scalar", vector[k]);
    }
    for (int k = 0; k < BATCH; k++) {
        double error = error_in_ulps(c, scalar[k], reference(c, a->x[k], a->y[k], a->z[k]));
        if (error > bound) fail(c, a, k, "too far from libm", scalar[k]);
        worst = fmax(worst, error);
    }
    return worst;
}

static void check_edges(const math_case *c) {
    arguments a;
    for (long first = 0; first < (long)EDGE_COUNT * (c->unary ? 1 : EDGE_COUNT); first += BATCH) {
        for (int k = 0; k < BATCH; k++)
            set_arguments(c, &a, k, edge(first + k), edge((first + k) / EDGE_COUNT), edge(k * 7L));
        check_batch(c, &a, c->bound);
    }
}

/* People take floor(log10(n)) and (int)pow(10, k), so these must be rounded correctly. */
static void check_whole_powers(const math_case *c) {
    int is_pow = strcmp(c->name, "pow") == 0, is_exp2 = strcmp(c->name, "exp2") == 0;
    int only = strcmp(c->name, "log2") == 0 ? 2 : strcmp(c->name, "log10") == 0 ? 10 : 0;
    for (int base = 2; base < 2000; base++) {
        if (!is_pow && !is_exp2 && base != only) continue;
        arguments a;
        double power = 1;
        for (int k = 0, n = 0; k < BATCH; k++, n++, power *= base) {
            if (power > (c->is_float ? 0x1p24 : 0x1p53)) n = 0, power = 1;
            set_arguments(c, &a, k, is_pow ? base : is_exp2 ? k - 32 : power, n, 0);
        }
        check_batch(c, &a, 0.01);
    }
}

static double check_samples(const math_case *c, long samples) {
    uint64_t state = 88172645463325252U;
    double worst = 0;
    arguments a;
    for (long done = 0; done < samples; done += BATCH) {
        for (int k = 0; k < BATCH; k++) {
            double x = random_argument(&state, c->is_float);
            double y = c->unary ? 0 : random_exponent(&state, x, c->is_float);
            set_arguments(c, &a, k, x, y, -x * y);
        }
        worst = fmax(worst, check_batch(c, &a, c->bound));
    }
    return worst;
}

int main(int argc, char **argv) {
    if (argc != 2) return 2;
    for (const math_case *c = math_cases; c->name; c++) {
        check_edges(c);
        check_whole_powers(c);
        double worst = check_samples(c, strtol(argv[1], NULL, 10));
        printf("%s %s %.2f\n", c->name, c->is_float ? "float" : "double", worst);
    }
    return 0;
}
