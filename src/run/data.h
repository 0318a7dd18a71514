/* The caller's tensors. Nothing here needs an arena, since a run may take only a microsecond. */
#ifndef FIRTH_RUN_DATA_H
#define FIRTH_RUN_DATA_H

#include "arrays/array.h"
#include "base/dtype.h"
#include "run/reserved.h"

/* In bytes. -1 if an extent is negative or the size overflows. */
int64_t firth_data_size(const firth_data *data);

/* That it is a tensor at all: a known dtype, a possible shape, and aligned elements. */
firth_status firth_check_data(const firth_data *data, const char *name, firth_location where,
                              firth_error *error);

/* The same, where the library reads the elements itself. */
firth_status firth_check_host_data(const firth_data *data, const char *name, firth_location where,
                                   firth_error *error);

/* That the caller's storage has the dtype and shape of `result`, where those are known. */
firth_status firth_check_storage(const firth_data *storage, const firth_data *result,
                                 const char *name, firth_location where, firth_error *error);

/* Sets a result, unless the caller gave storage for it. `owner` has allocated the elements for the
 * caller to free, or is NULL if they are the caller's already. */
void firth_hand_over(firth_data *result, firth_data value, const firth_allocator *owner);

/* Do they share a byte? False if either is no tensor. */
bool firth_data_overlap(const firth_data *a, const firth_data *b);

typedef struct firth_shape_text {
    char text[1024];
} firth_shape_text;

/* "(batch, 3, ?)". The labels may be NULL. */
firth_shape_text firth_show_shape(int rank, const int64_t *extents, const char *const *labels);

/* The same elements, seen the other way. The array has at most FIRTH_MAX_RANK axes. */
firth_array firth_array_of(const firth_data *data);
firth_data firth_data_of(const firth_array *array);

const char *firth_array_type_name(const firth_array *array); /* "float16" too */

#endif
