/* Checks the run time, and that the section leaves the rest of the file alone. */
FIRTH_KERNEL double product_plus(double a, double b, double c) {
    return a * b + c;
}

FIRTH_KERNEL void complex_products(int n, const double *a, const double *b, double *restrict c) {
    for (int i = 0; i < 2 * n; i += 2) {
        c[i] = a[i] * b[i] - a[i + 1] * b[i + 1];
        c[i + 1] = a[i] * b[i + 1] + a[i + 1] * b[i];
    }
}

FIRTH_KERNEL double lost_in_sum(double a, double b) {
    return b - ((a + b) - a);
}

FIRTH_KERNEL int threads_inside_region(void) {
    int most = 0;
#pragma omp parallel num_threads(2) reduction(max : most)
    most = firth_max_threads() + 10 * firth_thread_number();
    return most;
}

FIRTH_ENTRY int arithmetic_is_as_written(double near_one) {
    double a[16], b[16], c[16];
    for (int i = 0; i < 16; i++)
        a[i] = b[i] = near_one;
    complex_products(8, a, b, c);
    return product_plus(near_one, near_one, -(1 + 0x1p-29)) == 0 && c[0] == 0 && c[14] == 0 &&
           lost_in_sum(0x1p60, near_one) == near_one;
}

/* Entries: these run on any processor. */
#define _GNU_SOURCE
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#ifdef _OPENMP
#include <omp.h>
#endif

#if defined __AVX2__ && !defined HAS_OWN_TARGET
#error "the section's target is still in force"
#endif

#define CHECK(claim)                                                                               \
    if (!(claim)) return puts(#claim), 1

/* Names that math.h would take. */
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wbuiltin-declaration-mismatch"
#endif
double y1, j0;

static int check_overlap(void) {
    char bytes[16] = {0};
    for (int code = 0; code < 6 * 6 * 6 * 6 * 4; code++) {
        int a_first = code % 6 - 3, a_end = code / 6 % 6 - 3, shift = code / 1296;
        int b_first = code / 36 % 6 - 3, b_end = code / 216 % 6 - 3, is_shared = 0;
        for (int k = a_first; k < a_end; k++)
            is_shared |= k >= b_first + shift && k < b_end + shift;
        CHECK(firth_apart(bytes + 4, a_first, a_end, bytes + 4 + shift, b_first, b_end) !=
              is_shared);
    }
    CHECK(firth_apart(NULL, 0, 8, bytes, 0, 16));
    CHECK(!firth_apart(bytes, LLONG_MIN, LLONG_MAX, bytes, 0, 1));
    return 0;
}

int main(void) {
    volatile double near_one = 1 + 0x1p-30;
    CHECK(firth_cpu_is_supported());
    CHECK(arithmetic_is_as_written(near_one));
#ifdef _OPENMP
    CHECK(firth_max_threads() == 3 && threads_inside_region() == 11);
#else
    CHECK(firth_max_threads() == 1 && threads_inside_region() == 1);
#endif
    for (firth_index bytes = 0; bytes < 200; bytes += 33) {
        void *volatile scratch = firth_allocate_scratch(bytes);
        CHECK(scratch && (uintptr_t)scratch % 64 == 0);
        firth_free_scratch(scratch);
    }
    CHECK(!firth_allocate_scratch(-1) && !firth_allocate_scratch(LLONG_MAX));
    void *first = firth_borrow_scratch(1000), *second = firth_borrow_scratch(1000);
    CHECK(first && second && first != second && (uintptr_t)first % 64 == 0);
    firth_return_scratch(first);
    CHECK(firth_borrow_scratch(10) == first);
    firth_return_scratch(first);
    firth_return_scratch(second);
    CHECK(!firth_borrow_scratch(-1) && !firth_borrow_scratch(LLONG_MAX));
    CHECK(firth_add_i32(INT_MAX, 1) == INT_MIN && firth_subtract_i64(LLONG_MIN, 1) == LLONG_MAX);
    CHECK(firth_multiply_i32(65537, 65536) == 65536 && firth_negate_i64(LLONG_MIN) == LLONG_MIN);
    CHECK(firth_floor_divide_i64(-7, 2) == -4 && firth_floor_divide_i64(7, 2) == 3);
    CHECK(firth_floor_divide_i64(-8, 2) == -4 && firth_floor_divide_i64(LLONG_MIN, -1) == 0);
    CHECK(firth_min_i8(-1, 1) == -1 && firth_max_u64(ULLONG_MAX, 1) == ULLONG_MAX);
    return check_overlap();
}
