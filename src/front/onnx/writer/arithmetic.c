/* Arithmetic as ONNX means it, and conversions between element types. */
#include "front/onnx/writer/tensor.h"

firth_node *firth_real(firth_writer *w, const firth_tensor *like, double value) {
    return firth_floating(w->pool, firth_working_type(like->dtype), value);
}

firth_node *firth_add(firth_writer *w, firth_node *a, firth_node *b) {
    return firth_binary(w->pool, FIRTH_ADD, a, b);
}

firth_node *firth_sub(firth_writer *w, firth_node *a, firth_node *b) {
    return firth_binary(w->pool, FIRTH_SUBTRACT, a, b);
}

firth_node *firth_mul(firth_writer *w, firth_node *a, firth_node *b) {
    return firth_binary(w->pool, FIRTH_MULTIPLY, a, b);
}

/* With a number of the value's type. */
static firth_node *with(firth_writer *w, firth_node *value, firth_op op, int64_t number) {
    return firth_binary(w->pool, op, value, firth_number(w->pool, value->type, number));
}

/* A divisor of 0 gives 0, as in NumPy. */
firth_node *firth_div(firth_writer *w, firth_node *a, firth_node *b) {
    firth_graph *pool = w->pool;
    if (firth_is_floating(a->type)) return firth_binary(pool, FIRTH_DIVIDE, a, b);
    firth_node *is_zero = with(w, b, FIRTH_EQ, 0);
    firth_node *negates =
        firth_is_signed(b->type) ? with(w, b, FIRTH_EQ, -1) : firth_truth(w->code, false);
    firth_node *safe = firth_select(pool, firth_either(w->code, is_zero, negates),
                                    firth_number(pool, b->type, 1), b);
    firth_node *quotient = firth_select(pool, negates, firth_unary(pool, FIRTH_NEGATE, a),
                                        firth_binary(pool, FIRTH_DIVIDE, a, safe));
    return firth_select(pool, is_zero, firth_number(pool, a->type, 0), quotient);
}

firth_node *firth_math_of(firth_writer *w, firth_math function, firth_node *x) {
    return firth_call_math(w->pool, function, &x);
}

/* 16-bit floats, without branches so that they run in vectors. The work is on u32. */

enum {
    FLOAT_INFINITY = 0x7f800000,
    HALF_INFINITY = 0x7c00,
    HALF_LEAST_NORMAL = 0x400,
    HALF_SHIFT = 13,               /* between the two fractions */
    HALF_REBIAS = (127 - 15) << 23 /* between the two exponents */
};

static firth_node *bits_of(firth_writer *w, firth_node *real) {
    return firth_bitcast(w->pool, FIRTH_U32, real);
}

static firth_node *widen_half(firth_writer *w, firth_node *bits) {
    firth_graph *pool = w->pool;
    firth_node *size = with(w, bits, FIRTH_AND, 0x7fff);
    firth_node *moved = with(w, size, FIRTH_SHIFT_LEFT, HALF_SHIFT);
    firth_node *units = firth_convert(pool, FIRTH_F32, firth_bitcast(pool, FIRTH_I32, size));
    firth_node *subnormal =
        bits_of(w, firth_mul(w, units, firth_floating(w->pool, FIRTH_F32, 0x1p-24)));
    firth_node *wide = firth_select(pool, with(w, size, FIRTH_LT, HALF_INFINITY),
                                    with(w, moved, FIRTH_ADD, HALF_REBIAS),
                                    with(w, moved, FIRTH_OR, FLOAT_INFINITY));
    wide = firth_select(pool, with(w, size, FIRTH_LT, HALF_LEAST_NORMAL), subnormal, wide);
    firth_node *sign = with(w, with(w, bits, FIRTH_AND, 0x8000), FIRTH_SHIFT_LEFT, 16);
    return firth_binary(pool, FIRTH_OR, wide, sign);
}

/* To nearest, and to even from halfway. */
static firth_node *round_off(firth_writer *w, firth_node *bits, int count) {
    firth_node *is_odd = with(w, with(w, bits, FIRTH_SHIFT_RIGHT, count), FIRTH_AND, 1);
    firth_node *raised = with(w, firth_add(w, bits, is_odd), FIRTH_ADD, (1 << (count - 1)) - 1);
    return with(w, raised, FIRTH_SHIFT_RIGHT, count);
}

/* The high bits of a NaN's fraction, but never 0, which would make it an infinity. */
static firth_node *nan_payload(firth_writer *w, firth_node *bits, int dropped) {
    firth_node *fraction = with(w, bits, FIRTH_AND, (1 << 23) - 1);
    return with(w, with(w, fraction, FIRTH_SHIFT_RIGHT, dropped), FIRTH_MAX, 1);
}

/* Adding 0.5 leaves a subnormal's units, rounded, in the low bits of the sum. */
static firth_node *narrow_to_half(firth_writer *w, firth_node *bits) {
    firth_graph *pool = w->pool;
    firth_node *size = with(w, bits, FIRTH_AND, INT32_MAX),
               *half = firth_floating(w->pool, FIRTH_F32, 0.5);
    firth_node *sum = firth_add(w, firth_bitcast(pool, FIRTH_F32, size), half);
    firth_node *subnormal = firth_sub(w, bits_of(w, sum), bits_of(w, half));
    firth_node *normal = round_off(w, with(w, size, FIRTH_SUBTRACT, HALF_REBIAS), HALF_SHIFT);
    firth_node *narrow = firth_select(pool, with(w, size, FIRTH_LT, HALF_REBIAS + (1 << 23)),
                                      subnormal, with(w, normal, FIRTH_MIN, HALF_INFINITY));
    firth_node *nan = with(w, nan_payload(w, size, HALF_SHIFT), FIRTH_OR, HALF_INFINITY);
    narrow = firth_select(pool, with(w, size, FIRTH_LE, FLOAT_INFINITY), narrow, nan);
    firth_node *sign = with(w, with(w, bits, FIRTH_SHIFT_RIGHT, 16), FIRTH_AND, 0x8000);
    return firth_binary(pool, FIRTH_OR, narrow, sign);
}

static firth_node *narrow_to_brain(firth_writer *w, firth_node *bits) {
    firth_node *is_number = with(w, with(w, bits, FIRTH_AND, INT32_MAX), FIRTH_LE, FLOAT_INFINITY);
    firth_node *high = with(w, bits, FIRTH_SHIFT_RIGHT, 16);
    firth_node *nan = firth_binary(w->pool, FIRTH_OR, high, nan_payload(w, bits, 16));
    return firth_select(w->pool, is_number, round_off(w, bits, 16), nan);
}

static bool has_16_bits(firth_dtype dtype) {
    return dtype == FIRTH_FLOAT16 || dtype == FIRTH_BFLOAT16;
}

static firth_node *narrow(firth_writer *w, firth_dtype dtype, firth_node *real) {
    firth_node *bits = bits_of(w, real);
    return dtype == FIRTH_FLOAT16 ? narrow_to_half(w, bits) : narrow_to_brain(w, bits);
}

static firth_node *widen(firth_writer *w, firth_dtype dtype, firth_node *bits) {
    bits = dtype == FIRTH_FLOAT16 ? widen_half(w, bits) : with(w, bits, FIRTH_SHIFT_LEFT, 16);
    return firth_bitcast(w->pool, FIRTH_F32, bits);
}

firth_node *firth_to_stored(firth_writer *w, firth_dtype dtype, firth_node *value) {
    return has_16_bits(dtype) ? firth_convert(w->pool, FIRTH_U16, narrow(w, dtype, value)) : value;
}

firth_node *firth_from_stored(firth_writer *w, firth_dtype dtype, firth_node *stored) {
    return has_16_bits(dtype) ? widen(w, dtype, firth_convert(w->pool, FIRTH_U32, stored)) : stored;
}

/* C leaves a conversion out of range undefined, and so does ONNX. Here it gives what x86 does, on
 * any processor, so that an index is the same where it is checked and where it is used. */
static firth_node *to_integer(firth_writer *w, firth_type type, firth_node *real) {
    firth_graph *pool = w->pool;
    firth_type through = firth_type_holds(FIRTH_I32, type) ? FIRTH_I32 : FIRTH_I64;
    double limit = through == FIRTH_I32 ? 0x1p31 : 0x1p63;
    firth_node *fits = firth_binary(pool, FIRTH_LT, firth_math_of(w, FIRTH_MATH_FABS, real),
                                    firth_floating(w->pool, real->type, limit));
    firth_node *safe = firth_select(pool, fits, real, firth_floating(w->pool, real->type, -limit));
    firth_node *whole = firth_convert(pool, type, firth_convert(pool, through, safe));
    if (type != FIRTH_U64) return whole;
    firth_node *least = firth_floating(w->pool, real->type, limit);
    firth_node *is_high =
        firth_both(w->code, firth_binary(pool, FIRTH_LE, least, real),
                   firth_binary(pool, FIRTH_LT, real, firth_add(w, least, least)));
    firth_node *high = firth_convert(pool, type, firth_select(pool, is_high, real, least));
    return firth_select(pool, is_high, high, whole);
}

/* The slope is 1, as between other floats: the error is added as a constant, and the sum is exact.
 */
static firth_node *round_to_16_bits(firth_writer *w, firth_dtype to, firth_node *real) {
    firth_node *rounded = widen(w, to, narrow(w, to, real));
    if (!w->is_differentiated || rounded->op == FIRTH_CONSTANT) return rounded;
    firth_node *is_exact = firth_binary(w->pool, FIRTH_EQ, rounded, real);
    firth_node *error =
        firth_let(w, firth_select(w->pool, is_exact, firth_floating(w->pool, real->type, -0.0),
                                  firth_sub(w, rounded, real)));
    error->variable->is_passive = true;
    return firth_add(w, real, error);
}

firth_node *firth_cast(firth_writer *w, firth_dtype to, firth_node *value) {
    firth_type type = firth_working_type(to);
    if (type == FIRTH_BOOL && firth_is_floating(value->type)) return with(w, value, FIRTH_NE, 0);
    if (firth_is_integer(type) && firth_is_floating(value->type)) return to_integer(w, type, value);
    value = firth_convert(w->pool, type, value);
    return has_16_bits(to) ? round_to_16_bits(w, to, value) : value;
}
