/* NumPy's .npy files: header versions 1 to 3, either axis order, either byte order. */
#ifndef FIRTH_ARRAYS_NPY_H
#define FIRTH_ARRAYS_NPY_H

#include "arrays/array.h"
#include "base/file.h"

/* float16 is widened to float32. */
firth_status firth_read_npy(firth_arena *arena, const char *path, firth_array *array,
                            firth_error *error);

firth_status firth_draft_npy(firth_arena *arena, const char *path, const firth_array *array,
                             firth_draft *draft, firth_error *error);

/* FOLDER/NAME.npy, with percent-encoding for what a file name cannot hold. */
const char *firth_npy_path(firth_arena *arena, const char *folder, const char *name);

#endif
