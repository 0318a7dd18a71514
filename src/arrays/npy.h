/* NumPy's .npy files: header versions 1 to 3, either axis order, either byte order. */
#ifndef FIRTH_ARRAYS_NPY_H
#define FIRTH_ARRAYS_NPY_H

#include "arrays/array.h"
#include "base/file.h"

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

/* The format has no bfloat16, which is written as float32. */
firth_status firth_draft_npy(firth_arena *arena, const char *path, const firth_array *array,
                             firth_draft *draft, firth_error *error);

/* FOLDER/NAME.npy, with percent-encoding for what a file name cannot hold. */
const char *firth_npy_path(firth_arena *arena, const char *folder, const char *name);

#endif
