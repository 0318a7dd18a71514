#include "arrays/stored.h"

#include <string.h>

firth_status firth_place_elements(firth_arena *arena, const char *path, firth_bytes data,
                                  firth_array *array, firth_error *error) {
    size_t size = firth_array_size(array);
    array->elements = (char *)data.start;
    if (data.length == size) return FIRTH_OK;
    return firth_fail(error, firth_in_file(path), FIRTH_BAD_INPUT,
                      "%s: the data of shape %s needs %zu bytes, and %zu are there",
                      data.length < size ? "the file is cut off" : "there are extra bytes",
                      firth_format_shape(arena, &array->shape), size, data.length);
}

static void gather_row(const firth_array *columns, int64_t row, firth_array *out) {
    const firth_shape *shape = &columns->shape;
    int64_t strides[FIRTH_MAX_AXES] = {1}, index[FIRTH_MAX_AXES] = {0}, from = row;
    for (int axis = 1; axis < shape->rank; axis++)
        strides[axis] = strides[axis - 1] * shape->extents[axis - 1];
    for (int64_t to = 0, count = firth_array_length(out); to < count; to++) {
        firth_set_element(out, to, firth_get_element(columns, from));
        for (int axis = shape->rank - 1; axis > 0; axis--) {
            from += strides[axis];
            if (++index[axis] < shape->extents[axis]) break;
            from -= strides[axis] * index[axis];
            index[axis] = 0;
        }
    }
}

void firth_copy_stored_row(const firth_stored *stored, int64_t row, firth_array *out) {
    size_t size = firth_array_size(out);
    if (stored->is_fortran_order)
        gather_row(&stored->array, row, out);
    else
        memcpy(out->elements, stored->array.elements + (size_t)row * size, size);
    if (stored->is_big_endian) firth_swap_bytes(out);
}
