/* The header of a .npy file, a Python dictionary such as
 *
 *   {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), } */
#ifndef FIRTH_ARRAYS_NPY_HEADER_H
#define FIRTH_ARRAYS_NPY_HEADER_H

#include "arrays/array.h"

typedef struct firth_npy_header {
    firth_type type;
    firth_dtype half; /* as in firth_array */
    bool is_big_endian, is_fortran_order;
    firth_shape shape;
} firth_npy_header;

firth_status firth_parse_npy_header(const firth_text *text, const char *path,
                                    firth_npy_header *header, firth_error *error);

const char *firth_npy_descr(firth_arena *arena, firth_type type, firth_dtype half); /* "<f4" */
void firth_print_npy_header(firth_text *out, const firth_array *array);

#endif
