/* The slope of each operation. A scalar's slope is its own transpose, so both modes share these.
 * docs/gradients.md lists the values at special points. */
#include "diff/diff.h"

static const long double pi = 3.141592653589793238462643383279502884L,
                         log_of_2 = 0.693147180559945309417232121458176568L,
                         log_of_10 = 2.302585092994045684017991454684364208L,
                         erf_at_0 = 1.128379167095512573896158903121545172L;

/* One operation, while its slope is written. */
typedef struct site {
    const firth_primal *primal;
    firth_graph *pool;
    firth_node *node;
} site;

static firth_node *operand(const site *s, int input) {
    return s->primal->get(s->primal->data, s->node->inputs[input]);
}

static firth_node *result(const site *s) {
    return s->primal->get(s->primal->data, s->node);
}

static firth_node *real(const site *s, long double value) {
    firth_scalar wide = {.long_double = value};
    return firth_constant(s->pool, s->node->type,
                          firth_convert_scalar(s->node->type, FIRTH_LONG_DOUBLE, wide));
}

#define ADD(a, b) firth_binary(s->pool, FIRTH_ADD, a, b)
#define SUB(a, b) firth_binary(s->pool, FIRTH_SUBTRACT, a, b)
#define MUL(a, b) firth_binary(s->pool, FIRTH_MULTIPLY, a, b)
#define DIV(a, b) firth_binary(s->pool, FIRTH_DIVIDE, a, b)
#define NEG(a) firth_unary(s->pool, FIRTH_NEGATE, a)
#define IS(a, op, b) firth_binary(s->pool, FIRTH_##op, a, b)
#define CALL(f, ...) firth_call_math(s->pool, FIRTH_MATH_##f, FIRTH_ARGUMENTS(__VA_ARGS__))

static firth_node *square(const site *s, firth_node *x) {
    return MUL(x, x);
}

/* Where a function is finite but its slope is not, the slope is taken to be 0. */
static firth_node *over(const site *s, firth_node *top, firth_node *bottom) {
    return firth_select(s->pool, IS(bottom, EQ, real(s, 0)), real(s, 0), DIV(top, bottom));
}

static firth_node *sign(const site *s, firth_node *x) {
    firth_node *if_not_negative =
        firth_select(s->pool, IS(real(s, 0), LT, x), real(s, 1), MUL(x, real(s, 0)));
    return firth_select(s->pool, IS(x, LT, real(s, 0)), real(s, -1), if_not_negative);
}

/* The recurrence leads to where the asymptotic series is exact to a double's last bits. */
static firth_node *digamma(const site *s, firth_node *given) {
    enum { SHIFTS = 14 };
    static const long double series[] = {1 / 132.0L, -1 / 240.0L, 1 / 252.0L, -1 / 120.0L,
                                         1 / 12.0L};
    firth_node *one = real(s, 1), *is_reflected = IS(given, LT, real(s, 0));
    firth_node *x = firth_select(s->pool, is_reflected, SUB(one, given), given);
    firth_node *far = ADD(x, real(s, SHIFTS)), *small = DIV(one, square(s, far)), *sum = real(s, 0);
    for (int i = 0; i < FIRTH_COUNT(series); i++)
        sum = MUL(ADD(sum, real(s, series[i])), small);
    sum = SUB(SUB(CALL(LOG, far), DIV(real(s, 0.5), far)), sum);
    for (int shift = SHIFTS - 1; shift >= 0; shift--)
        sum = SUB(sum, DIV(one, ADD(x, real(s, shift))));
    firth_node *pole = DIV(real(s, pi), CALL(TAN, MUL(real(s, pi), given)));
    return firth_select(s->pool, is_reflected, SUB(sum, pole), sum);
}

static firth_node *slope_of_power(const site *s, int input) {
    firth_node *x = operand(s, 0), *zero = real(s, 0), *one = real(s, 1);
    if (input == 1)
        return firth_select(s->pool, IS(x, EQ, zero), zero, MUL(result(s), CALL(LOG, x)));
    firth_node *y = operand(s, 1), *less = SUB(y, one);
    firth_node *is_flat =
        IS(IS(y, EQ, zero), OR, IS(IS(x, EQ, zero), AND, IS(IS(zero, LT, y), AND, IS(y, LT, one))));
    firth_node *power = less == one ? x : less == real(s, 2) ? square(s, x) : CALL(POW, x, less);
    return firth_select(s->pool, is_flat, zero, MUL(y, power));
}

static firth_node *slope_of_two(const site *s, int input) {
    switch (s->node->function) {
    case FIRTH_MATH_POW: return slope_of_power(s, input);
    case FIRTH_MATH_HYPOT: return over(s, operand(s, input), result(s));
    case FIRTH_MATH_COPYSIGN:
        return MUL(sign(s, operand(s, 0)), CALL(COPYSIGN, real(s, 1), operand(s, 1)));
    case FIRTH_MATH_ATAN2:
        return over(s, input ? NEG(operand(s, 0)) : operand(s, 1),
                    ADD(square(s, operand(s, 0)), square(s, operand(s, 1))));
    default: /* the remainders */
        return input ? CALL(RINT, DIV(SUB(result(s), operand(s, 0)), operand(s, 1))) : real(s, 1);
    }
}

/* Those that need only the result, which may have been kept where the argument has not. */
static firth_node *slope_from_result(const site *s) {
    firth_node *one = real(s, 1);
    switch (s->node->function) {
    case FIRTH_MATH_SQRT: return over(s, real(s, 0.5), result(s));
    case FIRTH_MATH_CBRT: return over(s, real(s, 1 / 3.0L), square(s, result(s)));
    case FIRTH_MATH_EXP: return result(s);
    case FIRTH_MATH_EXP2: return MUL(result(s), real(s, log_of_2));
    case FIRTH_MATH_TAN: return ADD(one, square(s, result(s)));
    case FIRTH_MATH_TANH: return SUB(one, square(s, result(s)));
    default: return NULL;
    }
}

static firth_node *slope_of_one(const site *s) {
    firth_node *slope = slope_from_result(s);
    if (slope) return slope;
    firth_node *x = operand(s, 0), *one = real(s, 1), *room = MUL(SUB(one, x), ADD(one, x));
    switch (s->node->function) {
    case FIRTH_MATH_FABS: return sign(s, x);
    case FIRTH_MATH_EXPM1: return CALL(EXP, x);
    case FIRTH_MATH_LOG: return DIV(one, x);
    case FIRTH_MATH_LOG2: return DIV(real(s, 1 / log_of_2), x);
    case FIRTH_MATH_LOG10: return DIV(real(s, 1 / log_of_10), x);
    case FIRTH_MATH_LOG1P: return DIV(one, ADD(one, x));
    case FIRTH_MATH_SIN: return CALL(COS, x);
    case FIRTH_MATH_COS: return NEG(CALL(SIN, x));
    case FIRTH_MATH_ASIN: return over(s, one, CALL(SQRT, room));
    case FIRTH_MATH_ACOS: return over(s, NEG(one), CALL(SQRT, room));
    case FIRTH_MATH_ATAN: return DIV(one, ADD(one, square(s, x)));
    case FIRTH_MATH_SINH: return CALL(COSH, x);
    case FIRTH_MATH_COSH: return CALL(SINH, x);
    case FIRTH_MATH_ASINH: return DIV(one, CALL(HYPOT, x, one));
    case FIRTH_MATH_ACOSH:
        return over(s, one, MUL(CALL(SQRT, SUB(x, one)), CALL(SQRT, ADD(x, one))));
    case FIRTH_MATH_ATANH: return DIV(one, room);
    case FIRTH_MATH_ERF: return MUL(real(s, erf_at_0), CALL(EXP, NEG(square(s, x))));
    case FIRTH_MATH_ERFC: return MUL(real(s, -erf_at_0), CALL(EXP, NEG(square(s, x))));
    case FIRTH_MATH_LGAMMA: return digamma(s, x);
    default: return MUL(result(s), digamma(s, x));
    }
}

static firth_share where(const site *s, firth_share share, firth_node *test, bool holds) {
    if (!holds) test = firth_unary(s->pool, FIRTH_NOT, test);
    return (firth_share){share.value, share.mask ? IS(share.mask, AND, test) : test};
}

static firth_node *scale(const site *s, firth_node *value, firth_node *factor) {
    return value == real(s, 1) ? factor : factor == real(s, 1) ? value : MUL(value, factor);
}

static firth_share through_function(const site *s, int input, firth_share share) {
    firth_math function = s->node->function;
    if (function == FIRTH_MATH_FMAX || function == FIRTH_MATH_FMIN) {
        firth_node *a = operand(s, 0), *b = operand(s, 1);
        firth_node *is_beaten = function == FIRTH_MATH_FMAX ? IS(a, LT, b) : IS(b, LT, a);
        return where(s, share, IS(is_beaten, OR, IS(a, NE, a)), input);
    }
    if (function == FIRTH_MATH_FDIM) {
        if (input) share.value = NEG(share.value);
        return where(s, share, IS(operand(s, 1), LT, operand(s, 0)), true);
    }
    if (function == FIRTH_MATH_FMA) {
        if (input < 2) share.value = scale(s, share.value, operand(s, 1 - input));
        return share;
    }
    firth_node *slope = s->node->input_count == 2 ? slope_of_two(s, input) : slope_of_one(s);
    share.value = firth_mend_product(s->primal->code, share.value, scale(s, share.value, slope));
    return share;
}

static firth_node *through_quotient(const site *s, int input, firth_node *value) {
    firth_node *divisor = operand(s, 1), *quotient = DIV(value, divisor);
    if (divisor->op == FIRTH_CONSTANT) return quotient;
    if (input) quotient = NEG(MUL(quotient, result(s)));
    /* In 1 / (1 + exp(x)), the divisor and its tangent overflow together. */
    if (input && s->primal->is_forward)
        quotient = firth_mend_product(s->primal->code, result(s), quotient);
    return firth_mend_product(s->primal->code, value, quotient);
}

bool firth_passes_slope(const firth_node *node, int input) {
    if (!firth_is_arithmetic(node) || !firth_is_floating(node->type) ||
        !firth_is_floating(node->inputs[input]->type))
        return false;
    if (node->op != FIRTH_MATH) return true;
    if (node->function == FIRTH_MATH_COPYSIGN) return input == 0;
    return node->function < FIRTH_MATH_FLOOR || node->function > FIRTH_MATH_NEARBYINT;
}

firth_share firth_times_slope(const firth_primal *p, firth_node *node, int input,
                              firth_share share) {
    const site *s = &(site){p, p->code->pool, node};
    firth_node *value = share.value;
    switch (node->op) {
    case FIRTH_SELECT: return where(s, share, operand(s, 0), input == 1);
    case FIRTH_MATH: return through_function(s, input, share);
    case FIRTH_NEGATE: value = NEG(value); break;
    case FIRTH_SUBTRACT: value = input ? NEG(value) : value; break;
    case FIRTH_MULTIPLY: value = scale(s, value, operand(s, 1 - input)); break;
    case FIRTH_DIVIDE: value = through_quotient(s, input, value); break;
    default: break;
    }
    return (firth_share){value, share.mask};
}

firth_node *firth_unmask(firth_code *c, firth_share share) {
    if (!share.mask) return share.value;
    return firth_select(c->pool, share.mask, share.value, firth_zero_like(c, share.value));
}

firth_share firth_add_shares(firth_code *c, firth_share a, firth_share b) {
    if (!a.value || !b.value) return a.value ? a : b;
    if (a.mask && b.mask && (a.mask == firth_not(c, b.mask) || b.mask == firth_not(c, a.mask)))
        return (firth_share){firth_select(c->pool, a.mask, a.value, b.value), NULL};
    if (a.mask != b.mask) {
        a = (firth_share){firth_unmask(c, a), NULL};
        b.value = firth_unmask(c, b);
    }
    bool is_negated = b.value->op == FIRTH_NEGATE;
    a.value = firth_binary(c->pool, is_negated ? FIRTH_SUBTRACT : FIRTH_ADD, a.value,
                           is_negated ? b.value->inputs[0] : b.value);
    return a;
}

/* Testing the factor alone would give this select a wrong derivative of its own. */
firth_node *firth_mend_product(firth_code *c, firth_node *factor, firth_node *product) {
    if (product->op == FIRTH_SELECT && product->inputs[2]->op != FIRTH_SELECT &&
        product == firth_mend_product(c, factor, product->inputs[2]))
        return product;
    firth_node *is_void =
        firth_both(c, firth_binary(c->pool, FIRTH_NE, product, product),
                   firth_binary(c->pool, FIRTH_EQ, factor, firth_zero_like(c, factor)));
    return firth_select(c->pool, is_void, firth_zero_like(c, product), product);
}
