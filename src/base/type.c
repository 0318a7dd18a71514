#include "base/type.h"

#include <string.h>

static const struct {
    const char *name;
    int size;
} types[FIRTH_TYPE_COUNT] = {
    [FIRTH_VOID] = {"void", 0},
    [FIRTH_BOOL] = {"bool", 1},
    [FIRTH_I8] = {"i8", 1},
    [FIRTH_I16] = {"i16", 2},
    [FIRTH_I32] = {"i32", 4},
    [FIRTH_I64] = {"i64", 8},
    [FIRTH_U8] = {"u8", 1},
    [FIRTH_U16] = {"u16", 2},
    [FIRTH_U32] = {"u32", 4},
    [FIRTH_U64] = {"u64", 8},
    [FIRTH_F32] = {"f32", 4},
    [FIRTH_F64] = {"f64", 8},
    [FIRTH_LONG_DOUBLE] = {"flong", sizeof(long double)},
};

const char *firth_type_name(firth_type type) {
    return types[type].name;
}

int firth_type_size(firth_type type) {
    return types[type].size;
}

firth_type firth_signed_type(int size) {
    return size == 1 ? FIRTH_I8 : size == 2 ? FIRTH_I16 : size == 4 ? FIRTH_I32 : FIRTH_I64;
}

firth_type firth_unsigned_type(int size) {
    return size == 1 ? FIRTH_U8 : size == 2 ? FIRTH_U16 : size == 4 ? FIRTH_U32 : FIRTH_U64;
}

static int64_t wrap(firth_type type, int64_t value) {
    switch (type) {
    case FIRTH_BOOL: return value != 0;
    case FIRTH_I8: return (int8_t)value;
    case FIRTH_I16: return (int16_t)value;
    case FIRTH_I32: return (int32_t)value;
    case FIRTH_U8: return (uint8_t)value;
    case FIRTH_U16: return (uint16_t)value;
    case FIRTH_U32: return (uint32_t)value;
    default: return value;
    }
}

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a value's low bytes must come first");

firth_scalar firth_load_scalar(firth_type type, const void *address) {
    firth_scalar value;
    memset(&value, 0, sizeof value);
    memcpy(&value, address, (size_t)types[type].size);
    if (!firth_is_floating(type)) value.integer = wrap(type, value.integer);
    return value;
}

void firth_store_scalar(firth_type type, void *address, firth_scalar value) {
    memcpy(address, &value, (size_t)types[type].size);
}

/* Exact for every floating type, and for integers, on the 64-bit targets that Firth runs on. */
static long double widest(firth_type type, firth_scalar value) {
    switch (type) {
    case FIRTH_F32: return value.f32;
    case FIRTH_F64: return value.f64;
    case FIRTH_LONG_DOUBLE: return value.long_double;
    case FIRTH_U64: return (long double)(uint64_t)value.integer;
    default: return (long double)value.integer;
    }
}

static int64_t truncate_real(firth_type to, long double real) {
    if (to == FIRTH_BOOL) return real != 0;
    if (real >= -0x1p63L && real < 0x1p63L) return wrap(to, (int64_t)real);
    return to == FIRTH_U64 && real > 0 && real < 0x1p64L ? (int64_t)(uint64_t)real : 0;
}

firth_scalar firth_convert_scalar(firth_type to, firth_type from, firth_scalar value) {
    firth_scalar result;
    memset(&result, 0, sizeof result);
    if (to == FIRTH_F32)
        result.f32 = (float)widest(from, value);
    else if (to == FIRTH_F64)
        result.f64 = (double)widest(from, value);
    else if (to == FIRTH_LONG_DOUBLE)
        result.long_double = widest(from, value);
    else if (firth_is_floating(from))
        result.integer = truncate_real(to, widest(from, value));
    else
        result.integer = wrap(to, value.integer);
    return result;
}
