#include "run/data.h"

#include "run/device.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

int64_t firth_data_size(const firth_data *data) {
    int64_t size = firth_type_size(firth_stored_type(data->dtype));
    bool is_empty = false;
    for (int axis = 0; axis < data->rank; axis++) {
        int64_t extent = data->shape[axis];
        is_empty |= !extent;
        if (extent < 0 || (extent && __builtin_mul_overflow(size, extent, &size))) return -1;
    }
    return is_empty ? 0 : size;
}

static const char *find_flaw(const firth_data *data) {
    firth_type type = firth_stored_type(data->dtype);
    if (type == FIRTH_VOID) return "has an unknown dtype";
    if (data->rank < 0 || data->rank > FIRTH_MAX_RANK) return "must have from 0 to 8 axes";
    int64_t size = firth_data_size(data);
    if (size < 0) return "has an impossible shape";
    if (size && !data->elements) return "has no elements";
    bool is_aligned = !((uintptr_t)data->elements & (uintptr_t)(firth_type_size(type) - 1));
    return is_aligned || !size ? NULL : "is not aligned for its type";
}

firth_status firth_check_data(const firth_data *data, const char *name, firth_location where,
                              firth_error *error) {
    FIRTH_TRY(FIRTH_CHECK_RESERVED(data, name, error));
    const char *flaw = find_flaw(data);
    return flaw ? firth_fail(error, where, FIRTH_BAD_INPUT, "'%s' %s", name, flaw) : FIRTH_OK;
}

firth_status firth_check_host_data(const firth_data *data, const char *name, firth_location where,
                                   firth_error *error) {
    FIRTH_TRY(firth_check_data(data, name, where, error));
    return firth_check_place(data, FIRTH_TARGET_CPU, name, where, error);
}

firth_status firth_check_storage(const firth_data *storage, const firth_data *result,
                                 const char *name, firth_location where, firth_error *error) {
    FIRTH_TRY(firth_check_data(storage, name, where, error));
    bool fits = storage->dtype == result->dtype && storage->rank == result->rank;
    for (int axis = 0; fits && axis < result->rank; axis++)
        fits = result->shape[axis] < 0 || result->shape[axis] == storage->shape[axis];
    if (fits) return FIRTH_OK;
    return firth_fail(
        error, where, FIRTH_BAD_INPUT, "the result '%s' is %s %s, but its storage is %s %s", name,
        firth_name_dtype(result->dtype), firth_show_shape(result->rank, result->shape, NULL).text,
        firth_name_dtype(storage->dtype),
        firth_show_shape(storage->rank, storage->shape, NULL).text);
}

void firth_hand_over(firth_data *result, firth_data value, const firth_allocator *owner) {
    if (result->elements) return;
    *result = value;
    result->is_allocated = owner;
    result->release = owner ? owner->release : NULL;
    result->release_data = owner ? owner->data : NULL;
}

bool firth_data_overlap(const firth_data *a, const firth_data *b) {
    bool is_a_first = (uintptr_t)a->elements <= (uintptr_t)b->elements;
    const firth_data *first = is_a_first ? a : b, *second = is_a_first ? b : a;
    if (first->rank > FIRTH_MAX_RANK) return false;
    uintptr_t gap = (uintptr_t)second->elements - (uintptr_t)first->elements;
    return gap < (uintptr_t)firth_data_size(first) && !find_flaw(first) && !find_flaw(second) &&
           firth_data_size(second);
}

firth_shape_text firth_show_shape(int rank, const int64_t *extents, const char *const *labels) {
    firth_shape_text shape;
    char *at = shape.text, *end = at + sizeof shape.text;
    *at++ = '(';
    for (int axis = 0; axis < rank; axis++) {
        const char *comma = axis ? ", " : "", *label = labels && labels[axis] ? labels[axis] : "?";
        at += extents[axis] >= 0
                  ? snprintf(at, (size_t)(end - at), "%s%" PRId64, comma, extents[axis])
                  : snprintf(at, (size_t)(end - at), "%s%.100s", comma, label);
    }
    snprintf(at, (size_t)(end - at), rank == 1 ? ",)" : ")");
    return shape;
}

firth_array firth_array_of(const firth_data *data) {
    firth_shape shape = {.rank = data->rank};
    memcpy(shape.extents, data->shape, (size_t)data->rank * sizeof *data->shape);
    return firth_array_over(data->dtype, &shape, data->elements);
}

firth_data firth_data_of(const firth_array *array) {
    firth_data data = {firth_array_dtype(array), array->shape.rank, .elements = array->elements};
    memcpy(data.shape, array->shape.extents, (size_t)data.rank * sizeof *data.shape);
    return data;
}

const char *firth_array_type_name(const firth_array *array) {
    return array->half ? firth_name_dtype(array->half) : firth_dtype_name(array->type);
}
