/* The scalar types, and one value of any of them. */
#ifndef FIRTH_BASE_TYPE_H
#define FIRTH_BASE_TYPE_H

#include <stdbool.h>
#include <stdint.h>

typedef enum firth_type {
    FIRTH_VOID, /* of control nodes and calls */
    FIRTH_BOOL,
    FIRTH_I8,
    FIRTH_I16,
    FIRTH_I32,
    FIRTH_I64,
    FIRTH_U8,
    FIRTH_U16,
    FIRTH_U32,
    FIRTH_U64,
    FIRTH_F32,
    FIRTH_F64,
    FIRTH_LONG_DOUBLE,
    FIRTH_TYPE_COUNT,
} firth_type;

/* Integers and bools are in `integer`, extended from their width; u64 keeps its bits. */
typedef union firth_scalar {
    int64_t integer;
    float f32;
    double f64;
    long double long_double;
} firth_scalar;

const char *firth_type_name(firth_type type); /* "bool", "i8" ... "f64", "flong" */
int firth_type_size(firth_type type);         /* in bytes */

static inline bool firth_is_signed(firth_type type) {
    return type >= FIRTH_I8 && type <= FIRTH_I64;
}

static inline bool firth_is_unsigned(firth_type type) {
    return type >= FIRTH_U8 && type <= FIRTH_U64;
}

static inline bool firth_is_integer(firth_type type) {
    return firth_is_signed(type) || firth_is_unsigned(type);
}

static inline bool firth_is_floating(firth_type type) {
    return type >= FIRTH_F32;
}

firth_type firth_signed_type(int size);
firth_type firth_unsigned_type(int size);

firth_scalar firth_load_scalar(firth_type type, const void *address);
void firth_store_scalar(firth_type type, void *address, firth_scalar value);

/* C's conversion. Where C leaves it undefined, the result is 0. */
firth_scalar firth_convert_scalar(firth_type to, firth_type from, firth_scalar value);

#endif
