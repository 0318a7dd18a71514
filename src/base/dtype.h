/* The element types of tensors, and the scalar types that stand for them. */
#ifndef FIRTH_BASE_DTYPE_H
#define FIRTH_BASE_DTYPE_H

#include "base/type.h"

#include <firth.h>

/* FIRTH_VOID if the number is no dtype. float16 and bfloat16 are stored as u16. */
firth_type firth_stored_type(firth_dtype dtype);

/* The same, but f32 for those two. */
firth_type firth_working_type(firth_dtype dtype);

/* 0 for long double. */
firth_dtype firth_dtype_of(firth_type type);

const char *firth_name_dtype(firth_dtype dtype); /* "float32", "bfloat16" */

#endif
