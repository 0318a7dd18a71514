#include "arrays/compare.h"

#include <math.h>

static bool is_same(long double a, long double b) {
    return a == b ? !signbit(a) == !signbit(b) : isnan(a) && isnan(b);
}

/* The error in units of the tolerance. Where there is none, it still orders the errors. */
static long double severity(long double error, long double allowed) {
    if (!isfinite(error)) return INFINITY;
    return allowed > 0 ? error / allowed : error > 0 ? 2 + error : 0;
}

firth_comparison firth_compare(const firth_array *actual, const firth_array *expected,
                               firth_tolerance tolerance) {
    firth_comparison result = {.worst = -1};
    long double worst = -1;
    for (int64_t i = 0, count = firth_array_length(expected); i < count; i++) {
        long double got = firth_get_real(actual, i), wanted = firth_get_real(expected, i);
        result.not_finite += !isfinite(wanted);
        if (is_same(got, wanted)) continue;
        long double error = fabsl(got - wanted);
        long double how_bad =
            severity(error, tolerance.absolute + tolerance.relative * fabsl(wanted));
        result.different++;
        result.wrong += tolerance.is_exact || how_bad > 1;
        if (how_bad <= worst) continue;
        worst = how_bad;
        result.worst = i;
        result.worst_error = error;
    }
    return result;
}

long double firth_scale_of_changes(const firth_array *array, const firth_array *before) {
    long double sum = 0;
    int64_t changes = 0;
    for (int64_t i = 0, count = firth_array_length(array); i < count; i++) {
        long double value = firth_get_real(array, i);
        if (!isfinite(value) || (before && value == firth_get_real(before, i))) continue;
        sum += fabsl(value);
        changes++;
    }
    return changes ? sum / changes : 0;
}
