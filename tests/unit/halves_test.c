/* Rounding to the 16-bit floats of arrays. Widening is checked against NumPy elsewhere. */
#include "arrays/array.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static long double value_of(firth_dtype dtype, int bits) {
    uint16_t element = (uint16_t)bits;
    firth_array array = firth_array_over(dtype, &(firth_shape){0}, &element);
    return firth_get_real(&array, 0);
}

static int bits_of(firth_dtype dtype, long double value) {
    uint16_t element = 0;
    firth_array array = firth_array_over(dtype, &(firth_shape){0}, &element);
    firth_set_real(&array, 0, value);
    return element;
}

static void check_every_gap(firth_dtype dtype, int infinity, long double past_the_largest) {
    for (int bits = 0; bits < infinity; bits++) {
        long double low = value_of(dtype, bits);
        long double high = bits + 1 < infinity ? value_of(dtype, bits + 1) : past_the_largest;
        long double middle = (low + high) / 2;
        assert_int_equal(bits_of(dtype, -low), bits | 0x8000);
        assert_int_equal(bits_of(dtype, nextafterl(middle, low)), bits);
        assert_int_equal(bits_of(dtype, middle), bits + bits % 2);
        assert_int_equal(bits_of(dtype, nextafterl(middle, high)), bits + 1);
    }
    assert_int_equal(bits_of(dtype, 1e300), infinity);
    assert_int_equal(bits_of(dtype, INFINITY), infinity);
    assert_true(isnan(value_of(dtype, bits_of(dtype, NAN))));
}

static void rounds_to_the_nearest_and_ties_to_even(void **state) {
    (void)state;
    check_every_gap(FIRTH_FLOAT16, 0x7C00, 0x1p16L);
    check_every_gap(FIRTH_BFLOAT16, 0x7F80, 0x1p128L);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(rounds_to_the_nearest_and_ties_to_even)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
