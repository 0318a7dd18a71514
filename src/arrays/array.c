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
    return (firth_array){type, *shape, firth_allocate(arena, count, (size_t)firth_type_size(type))};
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

long double firth_get_real(const firth_array *array, int64_t index) {
    if (array->type == FIRTH_F32) return ((const float *)array->elements)[index];
    if (array->type == FIRTH_F64) return ((const double *)array->elements)[index];
    firth_scalar value = firth_get_element(array, index);
    return firth_convert_scalar(FIRTH_LONG_DOUBLE, array->type, value).long_double;
}

void firth_set_real(firth_array *array, int64_t index, long double value) {
    if (array->type == FIRTH_F32) {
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

static long double parse_as(firth_type type, const char *text) {
    if (type == FIRTH_F32) return strtof(text, NULL);
    return type == FIRTH_F64 ? strtod(text, NULL) : strtold(text, NULL);
}

const char *firth_format_element(firth_arena *arena, const firth_array *array, int64_t index) {
    long double value = firth_get_real(array, index);
    if (!firth_is_floating(array->type)) return firth_format(arena, "%.0Lf", value);
    if (isnan(value)) return "nan";
    for (int digits = FLT_DIG;; digits++) {
        const char *text = firth_format(arena, "%.*Lg", digits, value);
        if (digits == LDBL_DECIMAL_DIG || parse_as(array->type, text) == value) return text;
    }
}
