/* NumPy's .npy files: header versions 1 to 3, either axis order, either byte order. */
#ifndef FIRTH_ARRAYS_NPY_H
#define FIRTH_ARRAYS_NPY_H

#include "arrays/npy_header.h"
#include "arrays/stored.h"
#include "base/draft.h"

/* Where the bytes come from. `read` behaves as firth_read_at_most does. */
typedef struct firth_npy_source {
    firth_arena *arena;
    const char *path; /* for messages */
    firth_status (*read)(const struct firth_npy_source *source, size_t limit, firth_text *bytes,
                         firth_error *error);
    void *stream;
} firth_npy_source;

firth_status firth_parse_npy(const firth_npy_source *source, firth_array *array,
                             firth_error *error);

firth_status firth_read_exact_npy(firth_arena *arena, const char *path, firth_array *array,
                                  firth_error *error);

firth_status firth_view_npy(firth_arena *arena, const char *path, firth_bytes file,
                            firth_stored *stored, firth_error *error);

/* For a file that arrives bit by bit: how many more bytes are sure to belong to its header, after
 * these first ones. 0 once the header is whole, or cannot be one. */
size_t firth_npy_header_lacks(firth_bytes start);
bool firth_starts_as_npy(firth_bytes start);
firth_status firth_parse_npy_start(firth_arena *arena, const char *path, firth_bytes start,
                                   firth_npy_header *header, firth_error *error);

/* What comes before the array's elements in its file, padded to `least_size` or more. */
firth_bytes firth_npy_start(firth_arena *arena, const firth_array *array, size_t least_size);

/* The format has no bfloat16, which is written as float32. */
firth_status firth_draft_npy(firth_arena *arena, const char *path, const firth_array *array,
                             firth_draft *draft, firth_error *error);

/* FOLDER/NAME.npy, with percent-encoding for what a file name cannot hold. */
const char *firth_npy_path(firth_arena *arena, const char *folder, const char *name);

#endif
