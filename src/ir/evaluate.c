#include "ir/evaluate.h"

#include <math.h>

#define ARGUMENTS_1(field) in[0].field
#define ARGUMENTS_2(field) in[0].field, in[1].field
#define ARGUMENTS_3(field) in[0].field, in[1].field, in[2].field
#define CALL_F32(NAME, name, arity)                                                                \
    case FIRTH_MATH_##NAME: return name##f(ARGUMENTS_##arity(f32));
#define CALL_F64(NAME, name, arity)                                                                \
    case FIRTH_MATH_##NAME: return name(ARGUMENTS_##arity(f64));
#define CALL_LONG_DOUBLE(NAME, name, arity)                                                        \
    case FIRTH_MATH_##NAME: return name##l(ARGUMENTS_##arity(long_double));

/* Each type computes in its own precision, so that a result is rounded once. */
#define DEFINE_FLOATING(real, field, CALL)                                                         \
    static real call_##field(firth_math function, const firth_scalar *in) {                        \
        switch (function) {                                                                        \
            FIRTH_MATH_FUNCTIONS(CALL)                                                             \
        default: return 0;                                                                         \
        }                                                                                          \
    }                                                                                              \
    static void apply_##field(const firth_node *node, const firth_scalar *in, firth_scalar *out) { \
        switch (node->op) {                                                                        \
        case FIRTH_NEGATE: out->field = -in[0].field; break;                                       \
        case FIRTH_ADD: out->field = in[0].field + in[1].field; break;                             \
        case FIRTH_SUBTRACT: out->field = in[0].field - in[1].field; break;                        \
        case FIRTH_MULTIPLY: out->field = in[0].field * in[1].field; break;                        \
        case FIRTH_DIVIDE: out->field = in[0].field / in[1].field; break;                          \
        case FIRTH_LT: out->integer = in[0].field < in[1].field; break;                            \
        case FIRTH_LE: out->integer = in[0].field <= in[1].field; break;                           \
        case FIRTH_EQ: out->integer = in[0].field == in[1].field; break;                           \
        case FIRTH_NE: out->integer = in[0].field != in[1].field; break;                           \
        default: out->field = call_##field(node->function, in); break;                             \
        }                                                                                          \
    }

DEFINE_FLOATING(float, f32, CALL_F32)
DEFINE_FLOATING(double, f64, CALL_F64)
DEFINE_FLOATING(long double, long_double, CALL_LONG_DOUBLE)

static int64_t wrap(firth_type type, uint64_t bits) {
    switch (type) {
    case FIRTH_BOOL: return (int64_t)(bits & 1);
    case FIRTH_I8: return (int64_t)((bits & 0xff) ^ 0x80) - 0x80;
    case FIRTH_I16: return (int16_t)bits;
    case FIRTH_I32: return (int32_t)bits;
    case FIRTH_U8: return (uint8_t)bits;
    case FIRTH_U16: return (uint16_t)bits;
    case FIRTH_U32: return (uint32_t)bits;
    default: return (int64_t)bits;
    }
}

static bool is_less(firth_type type, int64_t a, int64_t b) {
    return type == FIRTH_U64 ? (uint64_t)a < (uint64_t)b : a < b;
}

static uint64_t shift(firth_op op, firth_type type, int64_t value, uint64_t count) {
    count &= 8 * (uint64_t)firth_type_size(type) - 1;
    if (op == FIRTH_SHIFT_LEFT) return (uint64_t)value << count;
    return type == FIRTH_U64 ? (uint64_t)value >> count : (uint64_t)(value >> count);
}

/* The low bits of the result. */
static uint64_t combine(firth_op op, firth_type type, int64_t a, int64_t b) {
    uint64_t x = (uint64_t)a, y = (uint64_t)b;
    switch (op) {
    case FIRTH_NEGATE: return -x;
    case FIRTH_NOT: return ~x;
    case FIRTH_ADD: return x + y;
    case FIRTH_SUBTRACT: return x - y;
    case FIRTH_MULTIPLY: return x * y;
    case FIRTH_FLOOR_DIVIDE: return b > 0 ? (uint64_t)(a / b - (a % b < 0)) : 0;
    case FIRTH_MIN: return is_less(type, a, b) ? x : y;
    case FIRTH_MAX: return is_less(type, a, b) ? y : x;
    case FIRTH_AND: return x & y;
    case FIRTH_OR: return x | y;
    case FIRTH_XOR: return x ^ y;
    case FIRTH_LT: return is_less(type, a, b);
    case FIRTH_LE: return !is_less(type, b, a);
    case FIRTH_EQ: return x == y;
    case FIRTH_NE: return x != y;
    default: return shift(op, type, a, y);
    }
}

static bool divide(const firth_node *node, int64_t a, int64_t b, firth_scalar *result) {
    firth_type type = node->type;
    bool overflows = (type == FIRTH_I32 && a == INT32_MIN) || (type == FIRTH_I64 && a == INT64_MIN);
    if (b == 0 || (b == -1 && overflows)) return false;
    uint64_t x = (uint64_t)a, y = (uint64_t)b;
    uint64_t quotient = type == FIRTH_U64 ? x / y : (uint64_t)(a / b);
    result->integer = wrap(type, node->op == FIRTH_DIVIDE ? quotient : x - quotient * y);
    return true;
}

static bool apply_integer(const firth_node *node, const firth_scalar *in, firth_scalar *result) {
    int64_t a = in[0].integer, b = node->input_count > 1 ? in[1].integer : 0;
    if (node->op == FIRTH_DIVIDE || node->op == FIRTH_REMAINDER) return divide(node, a, b, result);
    result->integer = wrap(node->type, combine(node->op, node->inputs[0]->type, a, b));
    return true;
}

static firth_scalar same_bits(firth_type to, firth_type from, firth_scalar value) {
    char bytes[sizeof value];
    firth_store_scalar(from, bytes, value);
    return firth_load_scalar(to, bytes);
}

bool firth_apply(const firth_node *node, const firth_scalar *inputs, firth_scalar *result) {
    firth_type operands = node->inputs[0]->type;
    if (node->op == FIRTH_SELECT)
        *result = inputs[inputs[0].integer ? 1 : 2];
    else if (node->op == FIRTH_CONVERT || node->op == FIRTH_NARROW)
        *result = firth_convert_scalar(node->type, operands, inputs[0]);
    else if (node->op == FIRTH_BITCAST)
        *result = same_bits(node->type, operands, inputs[0]);
    else if (operands == FIRTH_F32)
        apply_f32(node, inputs, result);
    else if (operands == FIRTH_F64)
        apply_f64(node, inputs, result);
    else if (operands == FIRTH_LONG_DOUBLE)
        apply_long_double(node, inputs, result);
    else
        return apply_integer(node, inputs, result);
    return true;
}

bool firth_evaluate(const firth_node *node, firth_leaf_value *leaf, void *data,
                    firth_scalar *result) {
    if (node->op == FIRTH_CONSTANT) {
        *result = node->constant;
        return true;
    }
    if (!firth_is_arithmetic(node)) return leaf(node, data, result);
    firth_scalar inputs[3] = {{0}};
    for (int i = 0; i < node->input_count; i++)
        if (!firth_evaluate(node->inputs[i], leaf, data, &inputs[i])) return false;
    return firth_apply(node, inputs, result);
}
