/* Compares an array with the one that was expected. Any NaN equals any NaN. */
#ifndef FIRTH_ARRAYS_COMPARE_H
#define FIRTH_ARRAYS_COMPARE_H

#include "arrays/array.h"

/* An element passes if |actual - expected| <= absolute + relative * |expected|. */
typedef struct firth_tolerance {
    bool is_exact; /* instead the values must be the same, down to the sign of zero */
    long double relative, absolute;
} firth_tolerance;

typedef struct firth_comparison {
    int64_t different, wrong; /* elements that are not the same, and those that do not pass */
    int64_t not_finite;       /* expected elements */
    int64_t worst;            /* the element that is furthest off for its tolerance, or -1 */
    long double worst_error;
} firth_comparison;

/* The arrays have one length, and any types. */
firth_comparison firth_compare(const firth_array *actual, const firth_array *expected,
                               firth_tolerance tolerance);

/* The mean magnitude of the finite elements that differ from `before`, which may be NULL. */
long double firth_scale_of_changes(const firth_array *array, const firth_array *before);

#endif
