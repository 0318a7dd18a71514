/* The IDX files of MNIST and its kin: two zero bytes, a type, a rank, 32-bit extents and then the
 * elements, all big-endian. */
#ifndef FIRTH_ARRAYS_IDX_H
#define FIRTH_ARRAYS_IDX_H

#include "arrays/stored.h"

bool firth_starts_as_idx(firth_bytes start);

/* The file starts as IDX. */
firth_status firth_view_idx(firth_arena *arena, const char *path, firth_bytes file,
                            firth_stored *stored, firth_error *error);

#endif
