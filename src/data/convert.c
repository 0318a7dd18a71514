#include "data/convert.h"

#include "arrays/array.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define EACH_PLAIN_DTYPE(DO)                                                                       \
    DO(FIRTH_FLOAT32, float)                                                                       \
    DO(FIRTH_FLOAT64, double)                                                                      \
    DO(FIRTH_BOOLEAN, uint8_t)                                                                     \
    DO(FIRTH_UINT8, uint8_t)                                                                       \
    DO(FIRTH_UINT16, uint16_t)                                                                     \
    DO(FIRTH_UINT32, uint32_t)                                                                     \
    DO(FIRTH_UINT64, uint64_t)                                                                     \
    DO(FIRTH_INT8, int8_t)                                                                         \
    DO(FIRTH_INT16, int16_t)                                                                       \
    DO(FIRTH_INT32, int32_t)                                                                       \
    DO(FIRTH_INT64, int64_t)

/* The slow way, through long double, is exact for every dtype. */
static firth_array elements_of(const firth_data *data) {
    return firth_array_over(data->dtype, &(firth_shape){0}, data->elements);
}

void firth_load_run(const firth_data *from, int64_t first, int64_t count, double *restrict run) {
    const void *elements = from->elements;
#define LOAD(name, type)                                                                           \
    if (from->dtype == (name)) {                                                                   \
        for (int64_t i = 0; i < count; i++)                                                        \
            run[i] = (double)((const type *)elements)[first + i];                                  \
        return;                                                                                    \
    }
    EACH_PLAIN_DTYPE(LOAD)
    firth_array halves = elements_of(from);
    for (int64_t i = 0; i < count; i++)
        run[i] = (double)firth_get_real(&halves, first + i);
}

void firth_store_run(const firth_data *to, int64_t first, int64_t count,
                     const double *restrict run) {
    void *elements = to->elements;
#define STORE(name, type)                                                                          \
    if (to->dtype == (name)) {                                                                     \
        for (int64_t i = 0; i < count; i++)                                                        \
            ((type *)elements)[first + i] = (type)run[i];                                          \
        return;                                                                                    \
    }
    EACH_PLAIN_DTYPE(STORE)
    firth_array halves = elements_of(to);
    for (int64_t i = 0; i < count; i++)
        firth_set_real(&halves, first + i, run[i]);
}

bool firth_is_floating_dtype(firth_dtype dtype) {
    return firth_is_floating(firth_working_type(dtype));
}

/* The finite values that fit a dtype lie strictly between these. */
typedef struct range {
    long double below, above;
    bool is_whole;
} range;

static range range_of(firth_dtype dtype) {
    long double infinite = dtype == FIRTH_FLOAT16    ? 65520
                           : dtype == FIRTH_BFLOAT16 ? 0x1.ffp127
                           : dtype == FIRTH_FLOAT32  ? 0x1.ffffffp127
                                                     : INFINITY;
    if (firth_is_floating_dtype(dtype)) return (range){-infinite, infinite, false};
    firth_type type = firth_stored_type(dtype);
    int bits = type == FIRTH_BOOL ? 1 : 8 * firth_type_size(type) - firth_is_signed(type);
    long double above = ldexpl(1, bits);
    return (range){firth_is_signed(type) ? -above - 1 : -1, above, true};
}

static bool fits(const range *r, long double value) {
    if (value > r->below && value < r->above) return !r->is_whole || value == truncl(value);
    return !r->is_whole && !isfinite(value);
}

/* Is it plain that all of them fit, and that a double has held each exactly? */
static bool is_plain_run(const range *r, bool may_be_rounded, const double *run, int64_t count) {
    double limit = may_be_rounded || r->is_whole ? 0x1p53 : INFINITY;
    double below = fmax((double)r->below, -limit), above = fmin((double)r->above, limit);
    bool is_plain = true;
    for (int64_t i = 0; i < count; i++)
        is_plain &= (run[i] > below) & (run[i] < above);
    for (int64_t i = 0; r->is_whole && is_plain && i < count; i++)
        is_plain = run[i] == (double)(int64_t)run[i];
    return is_plain;
}

static int64_t convert_exactly(const firth_data *from, const firth_data *to, const range *r,
                               int64_t first, int64_t count) {
    firth_array source = elements_of(from), target = elements_of(to);
    for (int64_t i = first; i < first + count; i++) {
        long double value = firth_get_real(&source, i);
        if (!fits(r, value)) return i;
        firth_set_real(&target, i, value);
    }
    return -1;
}

static void widen_pixels(const uint8_t *restrict from, int64_t count, float *restrict to) {
    for (int64_t i = 0; i < count; i++)
        to[i] = from[i];
}

int64_t firth_cast_elements(const firth_data *from, const firth_data *to, int64_t count) {
    if (from->dtype == FIRTH_UINT8 && to->dtype == FIRTH_FLOAT32) {
        widen_pixels(from->elements, count, to->elements);
        return -1;
    }
    range source = range_of(from->dtype), target = range_of(to->dtype);
    bool may_be_rounded = from->dtype == FIRTH_INT64 || from->dtype == FIRTH_UINT64;
    bool always_fits = !may_be_rounded && source.below >= target.below &&
                       source.above <= target.above && (source.is_whole || !target.is_whole);
    double run[FIRTH_RUN_LENGTH];
    for (int64_t first = 0; first < count; first += FIRTH_RUN_LENGTH) {
        int64_t length = firth_run_at(first, count), misfit = -1;
        firth_load_run(from, first, length, run);
        if (always_fits || is_plain_run(&target, may_be_rounded, run, length))
            firth_store_run(to, first, length, run);
        else
            misfit = convert_exactly(from, to, &target, first, length);
        if (misfit >= 0) return misfit;
    }
    return -1;
}

bool firth_fill_with(firth_dtype dtype, void *elements, int64_t count, double value) {
    if (!count) return true;
    firth_data one = {.dtype = FIRTH_FLOAT64, .elements = &value};
    if (firth_cast_elements(&one, &(firth_data){.dtype = dtype, .elements = elements}, 1) >= 0)
        return false;
    size_t filled = (size_t)firth_type_size(firth_stored_type(dtype));
    for (size_t size = filled * (size_t)count; filled < size; filled *= 2)
        memcpy((char *)elements + filled, elements,
               filled < size - filled ? filled : size - filled);
    return true;
}

typedef struct showing {
    firth_array array;
    int64_t index;
    firth_number_text number;
} showing;

static firth_status show(firth_arena *arena, void *data, firth_error *error) {
    (void)error;
    showing *s = data;
    snprintf(s->number.text, sizeof s->number.text, "%s",
             firth_format_element(arena, &s->array, s->index));
    return FIRTH_OK;
}

firth_number_text firth_show_element(const firth_data *data, int64_t index, firth_error *error) {
    showing s = {elements_of(data), index, {"a value"}};
    firth_with_arena(show, &s, error);
    return s.number;
}
