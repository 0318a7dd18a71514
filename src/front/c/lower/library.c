/* The functions of the C library that Firth knows, under their plain, __builtin_ and tgmath names.
 */
#include "front/c/lower/lowering.h"

#include <float.h>
#include <math.h>
#include <string.h>

typedef struct call {
    c_lowering *l;
    const char *name;
    const c_node *node;
} call;

static bool is(const call *c, const char *name, int count) {
    return c->node->count == count && strcmp(c->name, name) == 0;
}

/* With or without the suffix for float or long double. */
static bool is_family(const call *c, const char *name, int count) {
    size_t length = strlen(name);
    if (c->node->count != count || strncmp(c->name, name, length) != 0) return false;
    const char *suffix = c->name + length;
    return !*suffix || strcmp(suffix, "f") == 0 || strcmp(suffix, "l") == 0;
}

static firth_node *argument(const call *c, int index) {
    firth_node *value = firth_c_scalar(c->l, c->node->children[index]);
    c->l->g->here = c->node->location;
    return value;
}

static firth_node *real(const call *c, firth_type type, long double value) {
    firth_scalar wide = {.long_double = value};
    return firth_constant(c->l->g, type, firth_convert_scalar(type, FIRTH_LONG_DOUBLE, wide));
}

static bool takes_real(const call *c) {
    return c->node->count && firth_is_floating(c->node->children[0]->type->scalar);
}

/* The powers that C compilers multiply out, or NULL. A call would be far slower than the source. */
static firth_node *expand_power(const call *c, firth_node *x, const firth_node *exponent) {
    enum { HIGHEST = 16 };
    firth_graph *g = c->l->g;
    if (exponent->op != FIRTH_CONSTANT || c->l->wishes) return NULL;
    double power = firth_convert_scalar(FIRTH_F64, exponent->type, exponent->constant).f64;
    if (power == 2) return firth_binary(g, FIRTH_MULTIPLY, x, x);
    double halves = 2 * fabs(power);
    if (!c->l->unit->policy.has_fast_math || c->l->is_entry || !(halves <= 2 * HIGHEST) ||
        halves != floor(halves))
        return NULL;
    firth_node *one = real(c, x->type, 1);
    firth_node *product = (int)halves % 2 ? firth_call_math(g, FIRTH_MATH_SQRT, &x) : one;
    for (int left = (int)halves / 2; left; left /= 2, x = firth_binary(g, FIRTH_MULTIPLY, x, x))
        if (left % 2) product = firth_binary(g, FIRTH_MULTIPLY, product, x);
    return power < 0 ? firth_binary(g, FIRTH_DIVIDE, one, product) : product;
}

static firth_node *lower_math(const call *c) {
    firth_type type = c->node->type->scalar;
    if (!firth_is_floating(type)) return NULL;
    if (is_family(c, "inf", 0) || is_family(c, "huge_val", 0)) return real(c, type, INFINITY);
    if (is_family(c, "nan", 1)) return real(c, type, NAN);
    for (firth_math f = 0; f < FIRTH_MATH_COUNT; f++) {
        if (!is_family(c, firth_math_name(f), firth_math_arity(f))) continue;
        if (f == FIRTH_MATH_LGAMMA && !c->l->wishes) continue; /* it also sets signgam */
        firth_node *arguments[3];
        for (int i = c->node->count - 1; i >= 0; i--)
            arguments[i] = firth_convert(c->l->g, type, argument(c, i));
        firth_node *power =
            f == FIRTH_MATH_POW ? expand_power(c, arguments[0], arguments[1]) : NULL;
        return power ? power : firth_call_math(c->l->g, f, arguments);
    }
    return NULL;
}

static firth_node *lower_rounding(const call *c) {
    bool is_round = is_family(c, "lround", 1) || is_family(c, "llround", 1);
    if (!takes_real(c) || !(is_round || is_family(c, "lrint", 1) || is_family(c, "llrint", 1)))
        return NULL;
    firth_node *x = argument(c, 0);
    return firth_call_math(c->l->g, is_round ? FIRTH_MATH_ROUND : FIRTH_MATH_RINT, &x);
}

static firth_node *is_negative(const call *c, firth_node *x) {
    firth_graph *g = c->l->g;
    firth_node *sign =
        firth_call_math(g, FIRTH_MATH_COPYSIGN, (firth_node *[]){real(c, x->type, 1), x});
    return firth_binary(g, FIRTH_LT, sign, real(c, x->type, 0));
}

static firth_node *lower_class(const call *c) {
    static const char *const names[] = {"isnan",    "signbit", "isfinite",  "finite",
                                        "isnormal", "isinf",   "isinf_sign"};
    enum { IS_NAN, SIGNBIT, IS_FINITE, FINITE, IS_NORMAL, IS_INF, IS_INF_SIGN, COUNT };
    int which = 0;
    while (which < COUNT && !is_family(c, names[which], 1))
        which++;
    if (which == COUNT || !takes_real(c)) return NULL;
    firth_graph *g = c->l->g;
    firth_node *x = argument(c, 0);
    if (which == IS_NAN) return firth_binary(g, FIRTH_NE, x, x);
    if (which == SIGNBIT) return is_negative(c, x);
    firth_node *size = firth_call_math(g, FIRTH_MATH_FABS, &x),
               *infinity = real(c, x->type, INFINITY);
    if (which >= IS_INF) {
        firth_node *sign = firth_select(g, is_negative(c, x), firth_number(g, FIRTH_I32, -1),
                                        firth_number(g, FIRTH_I32, 1));
        return firth_select(g, firth_binary(g, FIRTH_EQ, size, infinity), sign,
                            firth_number(g, FIRTH_I32, 0));
    }
    firth_node *is_finite = firth_binary(g, FIRTH_LT, size, infinity);
    if (which != IS_NORMAL) return is_finite;
    long double least = x->type == FIRTH_F32 ? FLT_MIN : x->type == FIRTH_F64 ? DBL_MIN : LDBL_MIN;
    return firth_binary(g, FIRTH_AND, is_finite,
                        firth_binary(g, FIRTH_LE, real(c, x->type, least), size));
}

static firth_node *lower_order(const call *c) {
    bool is_less = is(c, "isless", 2) || is(c, "islessequal", 2);
    if (!takes_real(c) || !(is_less || is(c, "isgreater", 2) || is(c, "isgreaterequal", 2)))
        return NULL;
    firth_node *right = argument(c, 1), *left = argument(c, 0);
    if (left->type != right->type) return NULL;
    return firth_binary(c->l->g, strstr(c->name, "equal") ? FIRTH_LE : FIRTH_LT,
                        is_less ? left : right, is_less ? right : left);
}

static firth_node *lower_integer(const call *c) {
    firth_graph *g = c->l->g;
    if (is(c, "expect", 2)) {
        argument(c, 1);
        return argument(c, 0);
    }
    if (!is(c, "abs", 1) && !is(c, "labs", 1) && !is(c, "llabs", 1) && !is(c, "imaxabs", 1))
        return NULL;
    firth_node *x = firth_convert(g, c->node->type->scalar, argument(c, 0));
    return firth_binary(g, FIRTH_MAX, x, firth_unary(g, FIRTH_NEGATE, x));
}

static void store_through(const call *c, int index, firth_math function, firth_node *x) {
    const c_pointer *place = firth_c_pointer(c->l, c->node->children[index]);
    firth_c_store(c->l, place, (c_value){.node = firth_call_math(c->l->g, function, &x)});
}

/* The fraction has the sign of x, and that of an infinity is 0. */
static firth_node *lower_fraction(const call *c) {
    if (!takes_real(c) || !is_family(c, "modf", 2)) return NULL;
    firth_graph *g = c->l->g;
    firth_node *x = argument(c, 0);
    store_through(c, 1, FIRTH_MATH_TRUNC, x);
    firth_node *whole = firth_call_math(g, FIRTH_MATH_TRUNC, &x),
               *is_whole = firth_binary(g, FIRTH_EQ, x, whole);
    firth_node *rest =
        firth_select(g, is_whole, real(c, x->type, 0), firth_binary(g, FIRTH_SUBTRACT, x, whole));
    return firth_call_math(g, FIRTH_MATH_COPYSIGN, (firth_node *[]){rest, x});
}

static _Noreturn void refuse_call(c_lowering *l, const char *name) {
    if (strstr(name, "printf") || strstr(name, "put") || strstr(name, "scanf") ||
        firth_c_is_among(name, "fwrite fread fflush"))
        firth_c_refuse(l, "`%s` does input or output; move it out of the loop", name);
    if (strcmp(name, "__assert_fail") == 0)
        firth_c_refuse(l,
                       "`assert` may end the program; move it out of the loop, or give -DNDEBUG");
    if (firth_c_is_among(name, "exit abort"))
        firth_c_refuse(l, "`%s` ends the program; leave the loop with break or return instead",
                       name);
    firth_c_refuse(
        l,
        "the body of `%s` is not known; give its source too, or move the call out of the "
        "loop",
        name);
}

/* These are known only after `__builtin_`. A function of such a name may be the user's. */
static const char only_built_in[] =
    "expect assume_aligned unreachable prefetch inf inff infl huge_val huge_valf huge_vall "
    "nan nanf nanl isfinite isnormal isinf_sign isless islessequal isgreater isgreaterequal";

/* Its name in the library, or "" if it is sure to have none. */
static const char *plain_name(const char *name) {
    if (strncmp(name, "__builtin_", 10) == 0) return name + 10;
    if (strncmp(name, "__tg_", 5) == 0) return name + 5;
    return firth_c_is_among(name, only_built_in) ? "" : name;
}

c_value firth_c_call_library(c_lowering *l, const c_node *node) {
    static firth_node *(*const kinds[])(const call *) = {
        lower_math, lower_rounding, lower_class, lower_order, lower_integer, lower_fraction};
    call c = {l, plain_name(node->callee->name), node};
    c_value result = {0};
    if (firth_c_call_memory(l, c.name, node, &result)) return result;
    if (is_family(&c, "sincos", 3) && takes_real(&c)) {
        firth_node *angle = argument(&c, 0);
        store_through(&c, 1, FIRTH_MATH_SIN, angle);
        store_through(&c, 2, FIRTH_MATH_COS, angle);
        return result;
    }
    if (is(&c, "assume_aligned", 2)) return firth_c_value(l, node->children[0]);
    if (is(&c, "unreachable", 0) || strcmp(c.name, "prefetch") == 0) {
        if (node->count) firth_c_value(l, node->children[0]);
        return result;
    }
    for (int i = 0; i < FIRTH_COUNT(kinds) && node->type->kind == C_SCALAR; i++)
        if ((result.node = kinds[i](&c)))
            return (c_value){.node = firth_convert(l->g, node->type->scalar, result.node)};
    if (l->wishes && l->wishes->is_rehearsed) return firth_c_call_unseen(l, node);
    refuse_call(l, node->callee->name);
}
