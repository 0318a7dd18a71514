/* Arithmetic, comparisons and logic, element by element. */
#include "front/onnx/nodes/elementwise.h"

#include <float.h>
#include <math.h>

enum { MOST_MULTIPLIED = 16, MOST_IN_ONE_STEP = 8, MOST_IN_ONE_MAP = 32 };

#define SIGNED (FIRTH_FLOATS | FIRTH_INDICES | FIRTH_ONLY(FIRTH_INT8) | FIRTH_ONLY(FIRTH_INT16))

/* Unary. */

static firth_node *unary(firth_operation *op, firth_node *const *x) {
    return firth_unary(op->w->pool, (firth_op)op->kind->variant, x[0]);
}

static firth_node *libm(firth_operation *op, firth_node *const *x) {
    firth_math function = (firth_math)op->kind->variant;
    if (firth_is_floating(x[0]->type)) return firth_math_of(op->w, function, x[0]);
    firth_node *real = firth_convert(op->w->pool, FIRTH_F64, x[0]);
    return firth_cast(op->w, op->inputs[0]->dtype, firth_math_of(op->w, function, real));
}

static firth_node *absolute(firth_operation *op, firth_node *const *x) {
    return firth_magnitude_of(op->w, x[0]);
}

static firth_node *reciprocal(firth_operation *op, firth_node *const *x) {
    return firth_div(op->w, firth_like(op->w, x[0], 1), x[0]);
}

static firth_node *sign(firth_operation *op, firth_node *const *x) {
    firth_writer *w = op->w;
    firth_node *is_positive = firth_below(w, firth_like(w, x[0], 0), x[0]);
    /* A zero or a NaN is kept, but not its slope. */
    firth_node *flat = w->is_differentiated ? firth_mul(w, x[0], firth_like(w, x[0], 0)) : x[0];
    firth_node *rest =
        firth_select(w->pool, firth_below_zero(w, x[0]), firth_like(w, x[0], -1), flat);
    return firth_select(w->pool, is_positive, firth_like(w, x[0], 1), rest);
}

static firth_node *is_nan(firth_operation *op, firth_node *const *x) {
    return firth_not_a_number(op->w, x[0]);
}

static firth_node *is_infinite(firth_operation *op, firth_node *const *x) {
    firth_writer *w = op->w;
    firth_node *found = firth_truth(w->code, false);
    if (firth_integer_attribute(op, "detect_positive", 1))
        found = firth_equal(w, x[0], firth_like(w, x[0], INFINITY));
    if (firth_integer_attribute(op, "detect_negative", 1))
        found = firth_either(w->code, found, firth_equal(w, x[0], firth_like(w, x[0], -INFINITY)));
    return found;
}

/* Binary. */

static firth_node *binary(firth_operation *op, firth_node *const *x) {
    return firth_binary(op->w->pool, (firth_op)op->kind->variant, x[0], x[1]);
}

static firth_node *mirrored(firth_operation *op, firth_node *const *x) {
    return firth_binary(op->w->pool, (firth_op)op->kind->variant, x[1], x[0]);
}

static firth_node *quotient(firth_operation *op, firth_node *const *x) {
    return firth_div(op->w, x[0], x[1]);
}

static firth_node *truncated_remainder(firth_writer *w, firth_node *a, firth_node *b) {
    if (firth_is_floating(a->type))
        return firth_call_math(w->pool, FIRTH_MATH_FMOD, FIRTH_ARGUMENTS(a, b));
    firth_node *traps = firth_equal(w, b, firth_like(w, b, 0));
    if (firth_is_signed(b->type))
        traps = firth_either(w->code, traps, firth_equal(w, b, firth_like(w, b, -1)));
    firth_node *safe = firth_select(w->pool, traps, firth_like(w, b, 1), b);
    return firth_binary(w->pool, FIRTH_REMAINDER, a, safe);
}

/* It has the divisor's sign, or with `fmod` the dividend's. */
static firth_node *modulus(firth_operation *op, firth_node *const *x) {
    firth_writer *w = op->w;
    firth_node *rest = truncated_remainder(w, x[0], x[1]), *zero = firth_like(w, rest, 0);
    if (firth_integer_attribute(op, "fmod", 0)) return rest;
    firth_node *is_opposed = firth_select(w->pool, firth_below_zero(w, x[1]),
                                          firth_below(w, zero, rest), firth_below(w, rest, zero));
    rest = firth_select(w->pool, is_opposed, firth_add(w, rest, x[1]), rest);
    if (!firth_is_floating(rest->type)) return rest;
    firth_node *signed_zero =
        firth_call_math(w->pool, FIRTH_MATH_COPYSIGN, FIRTH_ARGUMENTS(zero, x[1]));
    return firth_select(w->pool, firth_equal(w, rest, zero), signed_zero, rest);
}

/* A count that is negative, or past the width, leaves only the sign's bits that a right shift
 * brings in. */
static firth_node *shift(firth_operation *op, firth_node *const *x) {
    firth_writer *w = op->w;
    bool goes_left = *firth_text_attribute(op, "direction", "") == 'L';
    firth_node *moved =
        firth_binary(w->pool, goes_left ? FIRTH_SHIFT_LEFT : FIRTH_SHIFT_RIGHT, x[0], x[1]);
    firth_node *fits = firth_below(w, x[1], firth_like(w, x[1], 8 * firth_type_size(x[1]->type)));
    firth_node *rest = firth_like(w, moved, 0);
    if (firth_is_signed(moved->type)) {
        fits = firth_both(w->code, fits, firth_not(w->code, firth_below_zero(w, x[1])));
        if (!goes_left)
            rest = firth_select(w->pool, firth_below_zero(w, x[0]), firth_like(w, moved, -1), rest);
    }
    return firth_select(w->pool, fits, moved, rest);
}

/* Powers. */

static firth_node *multiplied(firth_writer *w, firth_node *x, int count) {
    if (count < 2) return count ? x : firth_like(w, x, 1);
    firth_node *half = multiplied(w, x, count / 2), *even = firth_mul(w, half, half);
    return count % 2 ? firth_mul(w, even, x) : even;
}

/* By squaring, which wraps. A negative power is the reciprocal, truncated. */
static firth_node *integer_power(firth_writer *w, firth_node *base, firth_node *exponent) {
    firth_graph *pool = w->pool;
    firth_node *zero = firth_number(pool, FIRTH_U64, 0), *one = firth_number(pool, FIRTH_U64, 1);
    firth_node *is_negative = firth_below_zero(w, exponent);
    firth_node *bits = firth_convert(pool, FIRTH_U64, exponent);
    firth_node *factor =
        firth_select(pool, is_negative, firth_div(w, firth_like(w, base, 1), base), base);
    bits = firth_let(w, firth_select(pool, is_negative, firth_negated(w, bits), bits));
    factor = firth_let(w, firth_convert(pool, FIRTH_U64, factor));
    firth_node *product = firth_let(w, one);
    firth_begin_while(w, firth_binary(pool, FIRTH_NE, bits, zero));
    firth_node *is_even = firth_equal(w, firth_binary(pool, FIRTH_AND, bits, one), zero);
    firth_set(w, product, firth_select(pool, is_even, product, firth_mul(w, product, factor)));
    firth_set(w, factor, firth_mul(w, factor, factor));
    firth_set(w, bits, firth_binary(pool, FIRTH_SHIFT_RIGHT, bits, one));
    firth_end(w);
    return firth_convert(pool, base->type, product);
}

/* NULL if the exponent has no cheap form. */
static firth_node *constant_power(firth_writer *w, firth_node *base, double exponent) {
    bool is_floating = firth_is_floating(base->type);
    if (exponent == trunc(exponent) && exponent >= 0 && exponent <= MOST_MULTIPLIED)
        return multiplied(w, base, (int)exponent);
    if (!is_floating || (exponent != -1 && exponent != -2 && fabs(exponent) != 0.5)) return NULL;
    if (exponent == 0.5) return firth_math_of(w, FIRTH_MATH_SQRT, base);
    firth_node *one = firth_like(w, base, 1);
    if (exponent == -0.5) return firth_div(w, one, firth_math_of(w, FIRTH_MATH_SQRT, base));
    return multiplied(w, firth_div(w, one, base), (int)-exponent);
}

static firth_node *power(firth_operation *op, firth_node *const *x) {
    firth_writer *w = op->w;
    firth_node *exponent = firth_convert(w->pool, FIRTH_F64, x[1]);
    firth_node *cheap =
        exponent->op == FIRTH_CONSTANT ? constant_power(w, x[0], exponent->constant.f64) : NULL;
    if (cheap) return cheap;
    if (firth_is_integer(x[0]->type) && firth_is_integer(x[1]->type))
        return integer_power(w, x[0], x[1]);
    if (x[0]->type == x[1]->type) return firth_call_math(w->pool, FIRTH_MATH_POW, x);
    firth_node *base = firth_convert(w->pool, FIRTH_F64, x[0]);
    firth_node *wide = firth_call_math(w->pool, FIRTH_MATH_POW, FIRTH_ARGUMENTS(base, exponent));
    return firth_cast(w, op->inputs[0]->dtype, wide);
}

/* Any number of inputs. */

static firth_node *join(firth_writer *w, firth_op how, firth_node *a, firth_node *b) {
    if (how == FIRTH_ADD || !firth_is_floating(a->type)) return firth_binary(w->pool, how, a, b);
    if (a->op == FIRTH_CONSTANT && b->op != FIRTH_CONSTANT) return join(w, how, b, a);
    firth_node *found =
        how == FIRTH_MIN ? firth_no_more_than(w, a, b) : firth_no_less_than(w, a, b);
    return firth_select(w->pool, firth_equal(w, b, b), found, b);
}

static firth_node *joined(firth_operation *op, firth_node *const *x) {
    firth_node *total = x[0];
    for (int i = 1; i < op->input_count; i++) {
        if (i % MOST_IN_ONE_STEP == 0) total = firth_let(op->w, total);
        total = join(op->w, (firth_op)op->kind->variant, total, x[i]);
    }
    return total;
}

static firth_node *choice(firth_operation *op, firth_node *const *x) {
    return firth_select(op->w->pool, x[0], x[1], x[2]);
}

static firth_node *clipped(firth_operation *op, firth_node *const *x) {
    firth_writer *w = op->w;
    firth_node *low = x[1], *high = x[2];
    if (op->opset < 11) {
        low = firth_like(w, x[0], firth_real_attribute(op, "min", -FLT_MAX));
        high = firth_like(w, x[0], firth_real_attribute(op, "max", FLT_MAX));
    }
    firth_node *raised = low ? firth_no_less_than(w, x[0], low) : x[0];
    return high ? firth_no_more_than(w, raised, high) : raised;
}

/* Lowerings. */

FIRTH_ELEMENTWISE(lower_unary, unary)
FIRTH_ELEMENTWISE(lower_libm, libm)
FIRTH_ELEMENTWISE(lower_abs, absolute)
FIRTH_ELEMENTWISE(lower_reciprocal, reciprocal)
FIRTH_ELEMENTWISE(lower_sign, sign)
FIRTH_ELEMENTWISE(lower_binary, binary)
FIRTH_ELEMENTWISE(lower_div, quotient)
FIRTH_ELEMENTWISE(lower_mod, modulus)
FIRTH_ELEMENTWISE(lower_pow, power)

/* Many inputs are taken in a few at a time, so that no kernel has them all. */
static firth_status lower_joined(firth_operation *op) {
    firth_dtype dtype = op->inputs[0]->dtype;
    firth_operation part = *op;
    for (int left = op->input_count;; left -= MOST_IN_ONE_MAP - 1) {
        part.input_count = left < MOST_IN_ONE_MAP ? left : MOST_IN_ONE_MAP;
        FIRTH_TRY(firth_map_elements(&part, dtype, joined));
        if (left <= MOST_IN_ONE_MAP) return FIRTH_OK;
        part.inputs += MOST_IN_ONE_MAP - 1;
        part.inputs[0] = op->outputs[0];
    }
}

static firth_status lower_mean(firth_operation *op) {
    FIRTH_TRY(lower_joined(op));
    const firth_tensor *sum = op->outputs[0];
    firth_map_writer y = firth_begin_map(op->w, sum->dtype, sum->rank, sum->extents);
    firth_node *count = firth_real(op->w, sum, op->input_count);
    op->outputs[0] = firth_end_map(op->w, &y, firth_div(op->w, firth_at(op->w, sum, y.at), count));
    return FIRTH_OK;
}

static firth_status lower_is_nan(firth_operation *op) {
    return firth_map_elements(op, FIRTH_BOOLEAN, is_nan);
}

static firth_status lower_is_inf(firth_operation *op) {
    return firth_map_elements(op, FIRTH_BOOLEAN, is_infinite);
}

static firth_status lower_comparison(firth_operation *op) {
    return firth_map_elements(op, FIRTH_BOOLEAN, binary);
}

static firth_status lower_greater(firth_operation *op) {
    return firth_map_elements(op, FIRTH_BOOLEAN, mirrored);
}

static firth_status lower_shift(firth_operation *op) {
    int direction = 0;
    if (!firth_has_attribute(op, "direction"))
        return firth_reject(op, "the attribute direction is missing");
    FIRTH_TRY(firth_choice_attribute(op, "direction", "LEFT RIGHT", &direction));
    return firth_map_elements(op, op->inputs[0]->dtype, shift);
}

static firth_status lower_where(firth_operation *op) {
    firth_dtype a = op->inputs[1]->dtype, b = op->inputs[2]->dtype;
    if (a != b)
        return firth_reject(op, "it chooses between %s and %s, which must be one type",
                            firth_name_dtype(a), firth_name_dtype(b));
    return firth_map_elements(op, a, choice);
}

static firth_status lower_clip(firth_operation *op) {
    if (op->opset < 11 &&
        (op->input_count > 1 || !(FIRTH_ONLY(op->inputs[0]->dtype) & FIRTH_FLOATS)))
        return firth_reject(op, "before opset 11, the operator takes one input, of floats");
    if (op->opset >= 11 && (firth_has_attribute(op, "min") || firth_has_attribute(op, "max")))
        return firth_reject(op, "the bounds are attributes before opset 11, and then inputs");
    for (int i = 1; i < op->input_count; i++) {
        if (!op->inputs[i]) continue;
        FIRTH_TRY(firth_check(
            op->w,
            firth_equal(op->w, firth_size_of(op->w, op->inputs[i]), firth_index(op->w->code, 1)),
            "a bound must be a single number"));
        if (op->inputs[i]->rank) op->inputs[i] = firth_reshape(op->w, op->inputs[i], 0, NULL);
    }
    return firth_map_elements(op, op->inputs[0]->dtype, clipped);
}

const firth_operator firth_arithmetic_operators[] = {
    {"Abs", lower_abs, 1, FIRTH_NUMBERS, "T", 1, 0},
    {"Acos", lower_libm, 7, FIRTH_FLOATS, "T", 1, FIRTH_MATH_ACOS},
    {"Acosh", lower_libm, 9, FIRTH_FLOATS, "T", 1, FIRTH_MATH_ACOSH},
    {"Add", lower_binary, 1, FIRTH_NUMBERS, "TT", 1, FIRTH_ADD},
    {"And", lower_binary, 1, FIRTH_BOOLS, "TT", 1, FIRTH_AND},
    {"Asin", lower_libm, 7, FIRTH_FLOATS, "T", 1, FIRTH_MATH_ASIN},
    {"Asinh", lower_libm, 9, FIRTH_FLOATS, "T", 1, FIRTH_MATH_ASINH},
    {"Atan", lower_libm, 7, FIRTH_FLOATS, "T", 1, FIRTH_MATH_ATAN},
    {"Atanh", lower_libm, 9, FIRTH_FLOATS, "T", 1, FIRTH_MATH_ATANH},
    {"BitShift", lower_shift, 11, FIRTH_INTEGERS, "TT", 1, 0},
    {"BitwiseAnd", lower_binary, 18, FIRTH_INTEGERS, "TT", 1, FIRTH_AND},
    {"BitwiseNot", lower_unary, 18, FIRTH_INTEGERS, "T", 1, FIRTH_NOT},
    {"BitwiseOr", lower_binary, 18, FIRTH_INTEGERS, "TT", 1, FIRTH_OR},
    {"BitwiseXor", lower_binary, 18, FIRTH_INTEGERS, "TT", 1, FIRTH_XOR},
    {"Ceil", lower_libm, 1, FIRTH_FLOATS, "T", 1, FIRTH_MATH_CEIL},
    {"Clip", lower_clip, 1, FIRTH_NUMBERS, "Ttt", 1, 0},
    {"Cos", lower_libm, 7, FIRTH_FLOATS, "T", 1, FIRTH_MATH_COS},
    {"Cosh", lower_libm, 9, FIRTH_FLOATS, "T", 1, FIRTH_MATH_COSH},
    {"Div", lower_div, 1, FIRTH_NUMBERS, "TT", 1, 0},
    {"Equal", lower_comparison, 1, FIRTH_ANY_TYPE, "TT", 1, FIRTH_EQ},
    {"Erf", lower_libm, 9, FIRTH_NUMBERS, "T", 1, FIRTH_MATH_ERF},
    {"Exp", lower_libm, 1, FIRTH_FLOATS, "T", 1, FIRTH_MATH_EXP},
    {"Expm1", lower_libm, 29, FIRTH_FLOATS, "T", 1, FIRTH_MATH_EXPM1},
    {"Floor", lower_libm, 1, FIRTH_FLOATS, "T", 1, FIRTH_MATH_FLOOR},
    {"Greater", lower_greater, 1, FIRTH_NUMBERS, "TT", 1, FIRTH_LT},
    {"GreaterOrEqual", lower_greater, 12, FIRTH_NUMBERS, "TT", 1, FIRTH_LE},
    {"IsInf", lower_is_inf, 10, FIRTH_FLOATS, "T", 1, 0},
    {"IsNaN", lower_is_nan, 9, FIRTH_FLOATS, "T", 1, 0},
    {"Less", lower_comparison, 1, FIRTH_NUMBERS, "TT", 1, FIRTH_LT},
    {"LessOrEqual", lower_comparison, 12, FIRTH_NUMBERS, "TT", 1, FIRTH_LE},
    {"Log", lower_libm, 1, FIRTH_FLOATS, "T", 1, FIRTH_MATH_LOG},
    {"Log1p", lower_libm, 29, FIRTH_FLOATS, "T", 1, FIRTH_MATH_LOG1P},
    {"Max", lower_joined, 1, FIRTH_NUMBERS, "T*", 1, FIRTH_MAX},
    {"Mean", lower_mean, 1, FIRTH_FLOATS, "T*", 1, FIRTH_ADD},
    {"Min", lower_joined, 1, FIRTH_NUMBERS, "T*", 1, FIRTH_MIN},
    {"Mod", lower_mod, 10, FIRTH_NUMBERS, "TT", 1, 0},
    {"Mul", lower_binary, 1, FIRTH_NUMBERS, "TT", 1, FIRTH_MULTIPLY},
    {"Neg", lower_unary, 1, SIGNED, "T", 1, FIRTH_NEGATE},
    {"Not", lower_unary, 1, FIRTH_BOOLS, "T", 1, FIRTH_NOT},
    {"Or", lower_binary, 1, FIRTH_BOOLS, "TT", 1, FIRTH_OR},
    {"Pow", lower_pow, 1, FIRTH_FLOATS | FIRTH_INDICES, "TA", 1, 0},
    {"Reciprocal", lower_reciprocal, 1, FIRTH_FLOATS, "T", 1, 0},
    {"Round", lower_libm, 11, FIRTH_FLOATS, "T", 1, FIRTH_MATH_RINT},
    {"Sign", lower_sign, 9, FIRTH_NUMBERS, "T", 1, 0},
    {"Sin", lower_libm, 7, FIRTH_FLOATS, "T", 1, FIRTH_MATH_SIN},
    {"Sinh", lower_libm, 9, FIRTH_FLOATS, "T", 1, FIRTH_MATH_SINH},
    {"Sqrt", lower_libm, 1, FIRTH_FLOATS, "T", 1, FIRTH_MATH_SQRT},
    {"Sub", lower_binary, 1, FIRTH_NUMBERS, "TT", 1, FIRTH_SUBTRACT},
    {"Sum", lower_joined, 1, FIRTH_FLOATS, "T*", 1, FIRTH_ADD},
    {"Tan", lower_libm, 7, FIRTH_FLOATS, "T", 1, FIRTH_MATH_TAN},
    {"Tanh", lower_libm, 1, FIRTH_FLOATS, "T", 1, FIRTH_MATH_TANH},
    {"Where", lower_where, 9, FIRTH_BOOLS, "BAA", 1, 0},
    {"Xor", lower_binary, 1, FIRTH_BOOLS, "TT", 1, FIRTH_XOR},
    {0},
};
