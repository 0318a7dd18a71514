#include "arrays/array.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

int64_t firth_count_elements(const firth_shape *shape) {
    const int64_t most = INT64_MAX / (2 * (int64_t)sizeof(long double));
    int64_t count = 1;
    bool is_empty = false;
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t extent = shape->extents[axis];
        if (extent < 0 || extent > most / count) return -1;
        is_empty |= extent == 0;
        count *= extent ? extent : 1;
    }
    return is_empty ? 0 : count;
}

bool firth_is_same_shape(const firth_shape *a, const firth_shape *b) {
    return a->rank == b->rank &&
           memcmp(a->extents, b->extents, (size_t)a->rank * sizeof *a->extents) == 0;
}

firth_array firth_make_array(firth_arena *arena, firth_type type, const firth_shape *shape) {
    size_t count = (size_t)firth_count_elements(shape);
    char *elements = firth_allocate(arena, count, (size_t)firth_type_size(type));
    return (firth_array){.type = type, .shape = *shape, .elements = elements};
}

firth_array firth_array_over(firth_dtype dtype, const firth_shape *shape, void *elements) {
    firth_type type = firth_stored_type(dtype);
    bool is_half = type != firth_working_type(dtype);
    return (firth_array){type, *shape, elements, is_half ? dtype : FIRTH_NO_DTYPE};
}

firth_dtype firth_array_dtype(const firth_array *array) {
    return array->half ? array->half : firth_dtype_of(array->type);
}

firth_array firth_widen_array(firth_arena *arena, const firth_array *array) {
    if (!array->half) return *array;
    firth_array floats = firth_make_array(arena, FIRTH_F32, &array->shape);
    for (int64_t i = 0, count = firth_array_length(array); i < count; i++)
        firth_set_real(&floats, i, firth_get_real(array, i));
    return floats;
}

void firth_normalise_bools(firth_array *array) {
    if (array->type != FIRTH_BOOL) return;
    for (int64_t i = 0, count = firth_array_length(array); i < count; i++)
        array->elements[i] = (char)(array->elements[i] != 0);
}

void firth_swap_bytes(firth_array *array) {
    int size = firth_type_size(array->type);
    for (int64_t i = 0, count = firth_array_length(array); i < count; i++) {
        char *element = array->elements + i * size;
        for (int low = 0, high = size - 1; low < high; low++, high--) {
            char byte = element[low];
            element[low] = element[high];
            element[high] = byte;
        }
    }
}

int64_t firth_array_length(const firth_array *array) {
    return firth_count_elements(&array->shape);
}

size_t firth_array_size(const firth_array *array) {
    return (size_t)(firth_array_length(array) * firth_type_size(array->type));
}

bool firth_is_all_zero(const firth_array *array) {
    for (size_t i = 0, size = firth_array_size(array); i < size; i++)
        if (array->elements[i]) return false;
    return true;
}

firth_scalar firth_get_element(const firth_array *array, int64_t index) {
    return firth_load_scalar(array->type, array->elements + index * firth_type_size(array->type));
}

void firth_set_element(firth_array *array, int64_t index, firth_scalar value) {
    firth_store_scalar(array->type, array->elements + index * firth_type_size(array->type), value);
}

/* A sign, then 15 bits shared between the exponent and the fraction. */
typedef struct half_format {
    int fraction_bits, least_exponent, infinity;
} half_format;

static half_format format_of(firth_dtype half) {
    return half == FIRTH_FLOAT16 ? (half_format){10, -14, 0x7C00} : (half_format){7, -126, 0x7F80};
}

static float widen_half(half_format format, int bits) {
    int magnitude = bits & 0x7FFF, field = magnitude >> format.fraction_bits;
    int steps = field ? field - 1 : 0; /* from the least exponent */
    float value = magnitude > format.infinity ? NAN : INFINITY;
    if (magnitude < format.infinity)
        value = ldexpf((float)(magnitude - (steps << format.fraction_bits)),
                       format.least_exponent + steps - format.fraction_bits);
    return bits >> 15 ? -value : value;
}

/* To the nearest, and to even on a tie. A fraction that rounds up carries into the exponent. */
static uint16_t round_to_half(half_format format, long double value) {
    int sign = signbit(value) ? 0x8000 : 0;
    if (!isfinite(value)) return (uint16_t)(sign | (isnan(value) ? 0x7FFF : format.infinity));
    int exponent = ilogbl(fmaxl(fabsl(value), ldexpl(1, format.least_exponent)));
    long bits = ((long)(exponent - format.least_exponent) << format.fraction_bits) +
                lrintl(ldexpl(fabsl(value), format.fraction_bits - exponent));
    return (uint16_t)(sign | (bits < format.infinity ? bits : format.infinity));
}

long double firth_get_real(const firth_array *array, int64_t index) {
    if (array->half)
        return widen_half(format_of(array->half), ((const uint16_t *)array->elements)[index]);
    if (array->type == FIRTH_F32) return ((const float *)array->elements)[index];
    if (array->type == FIRTH_F64) return ((const double *)array->elements)[index];
    firth_scalar value = firth_get_element(array, index);
    return firth_convert_scalar(FIRTH_LONG_DOUBLE, array->type, value).long_double;
}

void firth_set_real(firth_array *array, int64_t index, long double value) {
    if (array->half) {
        ((uint16_t *)array->elements)[index] = round_to_half(format_of(array->half), value);
    } else if (array->type == FIRTH_F32) {
        ((float *)array->elements)[index] = (float)value;
    } else if (array->type == FIRTH_F64) {
        ((double *)array->elements)[index] = (double)value;
    } else {
        firth_scalar real = {.long_double = value};
        firth_set_element(array, index, firth_convert_scalar(array->type, FIRTH_LONG_DOUBLE, real));
    }
}

const char *firth_dtype_name(firth_type type) {
    static const char *const names[FIRTH_TYPE_COUNT] = {
        [FIRTH_VOID] = "void",
        [FIRTH_BOOL] = "bool",
        [FIRTH_I8] = "int8",
        [FIRTH_I16] = "int16",
        [FIRTH_I32] = "int32",
        [FIRTH_I64] = "int64",
        [FIRTH_U8] = "uint8",
        [FIRTH_U16] = "uint16",
        [FIRTH_U32] = "uint32",
        [FIRTH_U64] = "uint64",
        [FIRTH_F32] = "float32",
        [FIRTH_F64] = "float64",
        [FIRTH_LONG_DOUBLE] = "longdouble",
    };
    return names[type];
}

const char *firth_format_shape(firth_arena *arena, const firth_shape *shape) {
    firth_text text = {.arena = arena};
    for (int axis = 0; axis < shape->rank; axis++)
        firth_print(&text, "%s%" PRId64, axis ? ", " : "", shape->extents[axis]);
    return firth_format(arena, "(%s%s)", firth_string(&text), shape->rank == 1 ? "," : "");
}

const char *firth_format_index(firth_arena *arena, const firth_shape *shape, int64_t index) {
    const char *text = "";
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        text = firth_format(arena, "[%" PRId64 "]%s", index % shape->extents[axis], text);
        index /= shape->extents[axis];
    }
    return text;
}

static long double parse_like(const firth_array *array, const char *text) {
    half_format format = format_of(array->half);
    if (array->half) return widen_half(format, round_to_half(format, strtold(text, NULL)));
    if (array->type == FIRTH_F32) return strtof(text, NULL);
    return array->type == FIRTH_F64 ? strtod(text, NULL) : strtold(text, NULL);
}

const char *firth_format_element(firth_arena *arena, const firth_array *array, int64_t index) {
    long double value = firth_get_real(array, index);
    if (!array->half && !firth_is_floating(array->type)) return firth_format(arena, "%.0Lf", value);
    if (isnan(value)) return "nan";
    for (int digits = array->half ? 4 : FLT_DIG;; digits++) {
        const char *text = firth_format(arena, "%.*Lg", digits, value);
        if (digits == LDBL_DECIMAL_DIG || parse_like(array, text) == value) return text;
    }
}
