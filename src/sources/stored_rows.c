#include "sources/stored_rows.h"

#include <string.h>

/* An array in another order is converted at once up to this size, and else row by row. */
enum { LARGEST_CONVERTED = 64 << 20 };

static firth_status read_row(const firth_source *source, int64_t row, firth_arena *scratch,
                             firth_array *out, firth_error *error) {
    (void)error;
    const firth_stored *stored = source->data;
    *out = firth_make_array(scratch, stored->array.type, &source->shape);
    out->half = stored->array.half;
    firth_copy_stored_row(stored, row, out);
    return FIRTH_OK;
}

static const char *convert(firth_arena *arena, const firth_stored *stored, firth_source *source) {
    char *elements = firth_allocate(arena, firth_array_size(&stored->array), 1);
    firth_array row = firth_array_over(source->dtype, &source->shape, elements);
    size_t size = firth_array_size(&row);
    for (int64_t i = 0; size && i < source->rows; i++, row.elements += size)
        firth_copy_stored_row(stored, i, &row);
    return elements;
}

firth_status firth_rows_of_stored(firth_arena *arena, const firth_contents *contents,
                                  const firth_stored *stored, firth_source *source,
                                  firth_error *error) {
    const firth_array *array = &stored->array;
    source->dtype = firth_array_dtype(array);
    if (!source->dtype)
        return firth_fail(error, firth_in_file(source->path), FIRTH_UNSUPPORTED,
                          "rows cannot be of longdouble; save the array as float64");
    if (!array->shape.rank)
        return firth_fail(error, firth_in_file(source->path), FIRTH_BAD_INPUT,
                          "it holds one scalar, and so has no rows");
    source->rows = array->shape.extents[0];
    source->shape.rank = array->shape.rank - 1;
    memcpy(source->shape.extents, array->shape.extents + 1,
           (size_t)source->shape.rank * sizeof *array->shape.extents);

    if (!stored->is_big_endian && !stored->is_fortran_order) {
        uintptr_t offset = (uintptr_t)array->elements - (uintptr_t)contents->bytes.start;
        source->elements = array->elements;
        source->is_mapped = contents->is_mapped && offset < contents->bytes.length;
        source->file = contents->file;
        source->offset = source->is_mapped ? (int64_t)offset : 0;
    } else if (firth_array_size(array) <= LARGEST_CONVERTED) {
        source->elements = convert(arena, stored, source);
    } else {
        source->data = firth_duplicate(arena, stored, 1, sizeof *stored);
        source->read = read_row;
    }
    return FIRTH_OK;
}
