#include "base/dtype.h"

#include "base/arena.h"

static const struct {
    firth_type stored;
    const char *name;
} dtypes[] = {
    [FIRTH_FLOAT32] = {FIRTH_F32, "float32"},   [FIRTH_UINT8] = {FIRTH_U8, "uint8"},
    [FIRTH_INT8] = {FIRTH_I8, "int8"},          [FIRTH_UINT16] = {FIRTH_U16, "uint16"},
    [FIRTH_INT16] = {FIRTH_I16, "int16"},       [FIRTH_INT32] = {FIRTH_I32, "int32"},
    [FIRTH_INT64] = {FIRTH_I64, "int64"},       [FIRTH_BOOLEAN] = {FIRTH_BOOL, "bool"},
    [FIRTH_FLOAT16] = {FIRTH_U16, "float16"},   [FIRTH_FLOAT64] = {FIRTH_F64, "float64"},
    [FIRTH_UINT32] = {FIRTH_U32, "uint32"},     [FIRTH_UINT64] = {FIRTH_U64, "uint64"},
    [FIRTH_BFLOAT16] = {FIRTH_U16, "bfloat16"},
};

firth_type firth_stored_type(firth_dtype dtype) {
    return (unsigned)dtype < (unsigned)FIRTH_COUNT(dtypes) ? dtypes[dtype].stored : FIRTH_VOID;
}

firth_type firth_working_type(firth_dtype dtype) {
    return dtype == FIRTH_FLOAT16 || dtype == FIRTH_BFLOAT16 ? FIRTH_F32 : firth_stored_type(dtype);
}

firth_dtype firth_dtype_of(firth_type type) {
    for (int dtype = 0; dtype < FIRTH_COUNT(dtypes); dtype++)
        if (dtypes[dtype].stored == type) return (firth_dtype)dtype;
    return (firth_dtype)0;
}

const char *firth_name_dtype(firth_dtype dtype) {
    return firth_stored_type(dtype) ? dtypes[dtype].name : "an unknown type";
}
