/* The math dialect. */
#include "front/dfg/lower/lowering.h"
#include "front/dfg/text/parser.h"

#include <float.h>
#include <math.h>

enum { IS_NAN, IS_INFINITE, IS_FINITE, IS_NORMAL };
enum { ONES, LEADING_ZEROS, TRAILING_ZEROS };

static firth_node *real(const dfg_terms *t, double value) {
    firth_type type = t->x[0]->type;
    return firth_constant(t->g, type,
                          firth_convert_scalar(type, FIRTH_F64, (firth_scalar){.f64 = value}));
}

static firth_node *library(const dfg_terms *t) {
    return firth_call_math(t->g, t->code + t->result * (FIRTH_MATH_COS - FIRTH_MATH_SIN), t->x);
}

static firth_node *reciprocal_root(const dfg_terms *t) {
    firth_node *root = firth_call_math(t->g, FIRTH_MATH_SQRT, t->x);
    return firth_binary(t->g, FIRTH_DIVIDE, real(t, 1), root);
}

static void parse_sine_and_cosine(dfg_parser *p, dfg_op *op) {
    firth_dfg_parse_elementwise(p, op);
    firth_dfg_check_elementwise(p, op);
    firth_dfg_add_result(p->m, op, firth_dfg_result_type(op, 0));
}

static void parse_clamp(dfg_parser *p, dfg_op *op) {
    firth_dfg_parse_operand(p, op);
    firth_dfg_expect(p, "to");
    firth_dfg_expect(p, "[");
    firth_dfg_parse_exactly(p, op, 2);
    firth_dfg_expect(p, "]");
    firth_dfg_add_result(p->m, op, firth_dfg_parse_tail(p, op));
}

static firth_node *clamp(const dfg_terms *t) {
    firth_node *const *x = t->x;
    firth_node *below = firth_select(t->g, firth_binary(t->g, FIRTH_LT, x[2], x[0]), x[2], x[0]);
    return firth_select(t->g, firth_binary(t->g, FIRTH_LT, below, x[1]), x[1], below);
}

/* Classes of floats. */

static void parse_test(dfg_parser *p, dfg_op *op) {
    firth_dfg_parse_elementwise(p, op);
    firth_dfg_check_elementwise(p, op);
    op->results.items[0]->type = firth_dfg_with_element(p, firth_dfg_result_type(op, 0), "i1");
}

static firth_node *test(const dfg_terms *t) {
    firth_graph *g = t->g;
    if (t->code == IS_NAN) return firth_binary(g, FIRTH_NE, t->x[0], t->x[0]);
    firth_node *size = firth_call_math(g, FIRTH_MATH_FABS, t->x);
    firth_node *holds =
        firth_binary(g, t->code == IS_INFINITE ? FIRTH_EQ : FIRTH_LT, size, real(t, INFINITY));
    if (t->code != IS_NORMAL) return holds;
    firth_node *least = real(t, size->type == FIRTH_F32 ? FLT_MIN : DBL_MIN);
    return firth_binary(g, FIRTH_AND, holds, firth_binary(g, FIRTH_LE, least, size));
}

/* Integers. */

static firth_node *with(firth_graph *g, firth_op op, firth_node *x, uint64_t number) {
    return firth_binary(g, op, x, firth_number(g, x->type, (int64_t)number));
}

static firth_node *magnitude(const dfg_terms *t) {
    firth_node *is_negative = with(t->g, FIRTH_LT, firth_dfg_signed(t->g, t->x[0]), 0);
    firth_node *negated = firth_unary(t->g, FIRTH_NEGATE, firth_dfg_unsigned(t->g, t->x[0]));
    return firth_select(t->g, is_negative, firth_dfg_wrap(t->g, t->type, negated), t->x[0]);
}

/* Sums neighbouring fields of 1, 2, 4... bits. */
static firth_node *count_ones(firth_graph *g, firth_node *x, int width) {
    for (int field = 1; field < width; field *= 2) {
        uint64_t mask = UINT64_MAX / ((UINT64_C(1) << field) + 1);
        firth_node *upper =
            with(g, FIRTH_AND, with(g, FIRTH_SHIFT_RIGHT, x, (uint64_t)field), mask);
        x = firth_binary(g, FIRTH_ADD, upper, with(g, FIRTH_AND, x, mask));
    }
    return x;
}

static firth_node *count_bits(const dfg_terms *t) {
    firth_graph *g = t->g;
    int width = firth_dfg_result_type(t->op, 0)->element->width;
    firth_node *x = firth_dfg_unsigned(g, t->x[0]);
    for (int shift = 1; t->code == LEADING_ZEROS && shift < width; shift *= 2)
        x = firth_binary(g, FIRTH_OR, x, with(g, FIRTH_SHIFT_RIGHT, x, (uint64_t)shift));
    if (t->code == TRAILING_ZEROS)
        x = firth_binary(g, FIRTH_OR, x, firth_unary(g, FIRTH_NEGATE, x));
    if (t->code != ONES) x = firth_unary(g, FIRTH_NOT, x);
    return firth_dfg_wrap(g, t->type, count_ones(g, x, width));
}

/* Powers. */

static void parse_mixed_power(dfg_parser *p, dfg_op *op) {
    firth_dfg_parse_elementwise(p, op);
    const dfg_type *base = firth_dfg_result_type(op, 0),
                   *power = firth_dfg_parse_type_after(p, ",");
    firth_dfg_check_operand(p, op, 1, power);
    firth_dfg_check_elements(p, op, base, DFG_FLOAT);
    firth_dfg_check_elements(p, op, power, DFG_WHOLE);
    firth_dfg_require(p, op, firth_dfg_same_shape(base, power), "needs operands of one shape");
}

/* By squaring, with a step for each bit that the exponent may have. */
static firth_node *raise_to(firth_graph *g, firth_node *base, firth_node *exponent) {
    firth_node *power = firth_number(g, base->type, 1);
    dfg_range range = firth_dfg_range(exponent);
    for (uint64_t bit = 1; bit && (range.low < 0 || bit <= (uint64_t)range.high); bit *= 2) {
        firth_node *is_set = with(g, FIRTH_NE, with(g, FIRTH_AND, exponent, bit), 0);
        power = firth_select(g, is_set, firth_binary(g, FIRTH_MULTIPLY, power, base), power);
        base = firth_binary(g, FIRTH_MULTIPLY, base, base);
    }
    return power;
}

static firth_node *mixed_power(const dfg_terms *t) {
    firth_graph *g = t->g;
    firth_node *exponent = firth_dfg_signed(g, t->x[1]);
    if (exponent->op == FIRTH_CONSTANT && exponent->constant.integer >= 0 &&
        exponent->constant.integer <= 4)
        return raise_to(g, t->x[0], exponent);
    firth_node *wide[] = {firth_convert(g, FIRTH_F64, t->x[0]),
                          firth_convert(g, FIRTH_F64, exponent)};
    return firth_convert(g, t->type, firth_call_math(g, FIRTH_MATH_POW, wide));
}

/* A negative power is a fraction that rounds to 0, except of 1 and -1. */
static firth_node *whole_power(const dfg_terms *t) {
    firth_graph *g = t->g;
    firth_node *base = firth_dfg_signed(g, t->x[0]), *exponent = firth_dfg_signed(g, t->x[1]);
    firth_node *is_negative = with(g, FIRTH_LT, exponent, 0), *is_zero = with(g, FIRTH_EQ, base, 0);
    firth_dfg_raise(t->l, firth_binary(g, FIRTH_AND, is_negative, is_zero),
                    "0 is raised to a negative power");
    firth_node *bits = firth_dfg_unsigned(g, base),
               *power = raise_to(g, bits, firth_dfg_unsigned(g, exponent));
    firth_node *is_large =
        firth_unary(g, FIRTH_NOT, with(g, FIRTH_LE, with(g, FIRTH_ADD, bits, 1), 2));
    firth_node *vanishes = firth_binary(g, FIRTH_AND, is_negative, is_large);
    return firth_dfg_wrap(g, t->type,
                          firth_select(g, vanishes, firth_number(g, bits->type, 0), power));
}

#define OWN(name, parse, formula, arity, code)                                                     \
    {"math." name, parse, firth_dfg_lower_elementwise, 0, NULL, formula, arity, code, DFG_FLOAT, 0}
#define PLAIN(name, formula, arity, code, kinds)                                                   \
    {name,                                                                                         \
     firth_dfg_parse_elementwise,                                                                  \
     firth_dfg_lower_elementwise,                                                                  \
     0,                                                                                            \
     firth_dfg_check_elementwise,                                                                  \
     formula,                                                                                      \
     arity,                                                                                        \
     code,                                                                                         \
     kinds,                                                                                        \
     0}
#define LIBM(name, NAME, arity) PLAIN("math." name, library, arity, FIRTH_MATH_##NAME, DFG_FLOAT)

const dfg_rule firth_dfg_math_rules[] = {
    LIBM("absf", FABS, 1),
    LIBM("ceil", CEIL, 1),
    LIBM("floor", FLOOR, 1),
    LIBM("trunc", TRUNC, 1),
    LIBM("round", ROUND, 1),
    LIBM("roundeven", RINT, 1),
    LIBM("copysign", COPYSIGN, 2),
    LIBM("fma", FMA, 3),
    LIBM("sqrt", SQRT, 1),
    LIBM("cbrt", CBRT, 1),
    LIBM("powf", POW, 2),
    LIBM("exp", EXP, 1),
    LIBM("exp2", EXP2, 1),
    LIBM("expm1", EXPM1, 1),
    LIBM("log", LOG, 1),
    LIBM("log2", LOG2, 1),
    LIBM("log10", LOG10, 1),
    LIBM("log1p", LOG1P, 1),
    LIBM("sin", SIN, 1),
    LIBM("cos", COS, 1),
    LIBM("tan", TAN, 1),
    LIBM("asin", ASIN, 1),
    LIBM("acos", ACOS, 1),
    LIBM("atan", ATAN, 1),
    LIBM("atan2", ATAN2, 2),
    LIBM("sinh", SINH, 1),
    LIBM("cosh", COSH, 1),
    LIBM("tanh", TANH, 1),
    LIBM("asinh", ASINH, 1),
    LIBM("acosh", ACOSH, 1),
    LIBM("atanh", ATANH, 1),
    LIBM("erf", ERF, 1),
    LIBM("erfc", ERFC, 1),
    PLAIN("vector.fma", library, 3, FIRTH_MATH_FMA, DFG_FLOAT),
    PLAIN("math.rsqrt", reciprocal_root, 1, 0, DFG_FLOAT),
    PLAIN("math.absi", magnitude, 1, 0, DFG_WHOLE),
    PLAIN("math.ipowi", whole_power, 2, 0, DFG_WHOLE),
    PLAIN("math.ctpop", count_bits, 1, ONES, DFG_WHOLE),
    PLAIN("math.ctlz", count_bits, 1, LEADING_ZEROS, DFG_WHOLE),
    PLAIN("math.cttz", count_bits, 1, TRAILING_ZEROS, DFG_WHOLE),
    OWN("fpowi", parse_mixed_power, mixed_power, 2, 0),
    OWN("sincos", parse_sine_and_cosine, library, 1, FIRTH_MATH_SIN),
    OWN("isnan", parse_test, test, 1, IS_NAN),
    OWN("isinf", parse_test, test, 1, IS_INFINITE),
    OWN("isfinite", parse_test, test, 1, IS_FINITE),
    OWN("isnormal", parse_test, test, 1, IS_NORMAL),
    {"math.clampf", parse_clamp, firth_dfg_lower_elementwise, 0, firth_dfg_check_elementwise, clamp,
     3, 0, DFG_FLOAT, 0},
    {0},
};
