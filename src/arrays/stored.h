/* An array as it lies among the bytes of its file, which are not copied. */
#ifndef FIRTH_ARRAYS_STORED_H
#define FIRTH_ARRAYS_STORED_H

#include "arrays/array.h"
#include "base/file.h"

typedef struct firth_stored {
    firth_array array; /* its elements are read-only, and need not be aligned */
    bool is_big_endian, is_fortran_order;
} firth_stored;

/* Points the array at `data`, which must be just the size that its shape needs. */
firth_status firth_place_elements(firth_arena *arena, const char *path, firth_bytes data,
                                  firth_array *array, firth_error *error);

/* Copies the elements at one index of the first axis, in row-major and this machine's order. */
void firth_copy_stored_row(const firth_stored *stored, int64_t row, firth_array *out);

#endif
