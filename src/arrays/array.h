/* A dense row-major array in this machine's byte order. Rank 0 is one scalar. */
#ifndef FIRTH_ARRAYS_ARRAY_H
#define FIRTH_ARRAYS_ARRAY_H

#include "base/dtype.h"
#include "base/text.h"

enum { FIRTH_MAX_AXES = 64 }; /* as in NumPy */

typedef struct firth_shape {
    int rank;
    int64_t extents[FIRTH_MAX_AXES];
} firth_shape;

typedef struct firth_array {
    firth_type type;
    firth_shape shape;
    char *elements;
    firth_dtype half; /* 0, or float16 or bfloat16: the type is then u16, and holds the bits */
} firth_array;

/* -1 if an extent is negative, or if the elements' bytes could overflow 64 bits. */
int64_t firth_count_elements(const firth_shape *shape);
bool firth_is_same_shape(const firth_shape *a, const firth_shape *b);

/* Zeroed. */
firth_array firth_make_array(firth_arena *arena, firth_type type, const firth_shape *shape);

firth_array firth_array_over(firth_dtype dtype, const firth_shape *shape, void *elements);
firth_dtype firth_array_dtype(const firth_array *array); /* 0 for long double */

/* float16 and bfloat16 as float32. Any other array is returned as it is. */
firth_array firth_widen_array(firth_arena *arena, const firth_array *array);

/* Files take any nonzero byte as true; C allows only 1. Leaves other types alone. */
void firth_normalise_bools(firth_array *array);

void firth_swap_bytes(firth_array *array); /* of each element */

int64_t firth_array_length(const firth_array *array);
size_t firth_array_size(const firth_array *array); /* in bytes */
bool firth_is_all_zero(const firth_array *array);

firth_scalar firth_get_element(const firth_array *array, int64_t index);
void firth_set_element(firth_array *array, int64_t index, firth_scalar value);

/* The same through long double, which holds every value of every type. */
long double firth_get_real(const firth_array *array, int64_t index);
void firth_set_real(firth_array *array, int64_t index, long double value);

const char *firth_dtype_name(firth_type type);                                /* "float32" */
const char *firth_format_shape(firth_arena *arena, const firth_shape *shape); /* "(3, 4)", "(3,)" */

/* A flat index as subscripts: "[1][2]". */
const char *firth_format_index(firth_arena *arena, const firth_shape *shape, int64_t index);

/* With the fewest digits that tell the value from its neighbours. */
const char *firth_format_element(firth_arena *arena, const firth_array *array, int64_t index);

#endif
