/* A float holds numerator / 2^k exactly while the numerator is at most 2^24. The quotient of two
 * such integers is rounded, but never across a whole number, so its floor and ceiling are exact. */
#include "front/onnx/writer/ratio.h"

#include "ir/polynomial.h"

#include <math.h>

enum { MOST_EXACT = 1 << 24, FINEST = 1 << 10 };

typedef struct ratio {
    firth_node *numerator, *denominator; /* NULL if the value is no such ratio */
    bool is_rounded;
} ratio;

typedef struct converter {
    firth_writer *w;
    firth_node *assumed;
} converter;

static ratio convert(converter *c, firth_node *real);

static void assume_between(converter *c, int64_t low, firth_node *value, int64_t high) {
    firth_code *code = c->w->code;
    firth_node *above = firth_at_most(code, firth_index(code, low), value);
    firth_node *below = firth_at_most(code, value, firth_index(code, high));
    c->assumed =
        firth_both(code, c->assumed, firth_simplified(c->w, firth_both(code, above, below)));
}

static ratio exact(converter *c, firth_node *numerator, firth_node *denominator) {
    if (denominator->constant.integer > FINEST) return (ratio){0};
    assume_between(c, -MOST_EXACT, numerator, MOST_EXACT);
    return (ratio){numerator, denominator, false};
}

static ratio convert_constant(converter *c, const firth_node *real) {
    double value = firth_convert_scalar(FIRTH_F64, real->type, real->constant).f64;
    int64_t denominator = 1;
    for (; value != trunc(value) && denominator <= FINEST; denominator *= 2)
        value *= 2;
    if (!(fabs(value) <= MOST_EXACT)) return (ratio){0};
    firth_node *numerator = firth_index(c->w->code, (int64_t)value);
    return exact(c, numerator, firth_index(c->w->code, denominator));
}

static ratio convert_rounding(converter *c, const firth_node *real) {
    firth_code *code = c->w->code;
    if (real->function != FIRTH_MATH_FLOOR && real->function != FIRTH_MATH_CEIL) return (ratio){0};
    ratio x = convert(c, real->inputs[0]);
    if (!x.numerator) return x;
    firth_node *whole = real->function == FIRTH_MATH_FLOOR
                            ? firth_divide_down(code, x.numerator, x.denominator)
                            : firth_divide_up(code, x.numerator, x.denominator);
    return (ratio){whole, firth_index(code, 1), false};
}

static ratio convert_binary(converter *c, const firth_node *real) {
    firth_code *code = c->w->code;
    ratio a = convert(c, real->inputs[0]), b = convert(c, real->inputs[1]);
    if (!a.numerator || !b.numerator || a.is_rounded || b.is_rounded) return (ratio){0};
    firth_node *both = firth_times(code, a.denominator, b.denominator);
    if (real->op == FIRTH_MULTIPLY)
        return exact(c, firth_times(code, a.numerator, b.numerator), both);
    firth_node *left = firth_times(code, a.numerator, b.denominator);
    firth_node *right = firth_times(code, b.numerator, a.denominator);
    if (real->op == FIRTH_ADD) return exact(c, firth_plus(code, left, right), both);
    if (real->op == FIRTH_SUBTRACT) return exact(c, firth_minus(code, left, right), both);
    assume_between(c, -MOST_EXACT, left, MOST_EXACT);
    assume_between(c, 1, right, MOST_EXACT);
    return (ratio){left, right, true};
}

static ratio convert(converter *c, firth_node *real) {
    if (real->op == FIRTH_CONSTANT) return convert_constant(c, real);
    if (real->op == FIRTH_MATH) return convert_rounding(c, real);
    if (real->op >= FIRTH_ADD && real->op <= FIRTH_DIVIDE) return convert_binary(c, real);
    if (real->op != FIRTH_CONVERT) return (ratio){0};
    firth_node *source = real->inputs[0];
    if (firth_is_floating(source->type)) return convert(c, source);
    if (!firth_is_signed(source->type)) return (ratio){0};
    firth_node *size = firth_widen(c->w->code, source, NULL);
    return exact(c, size, firth_index(c->w->code, 1));
}

firth_status firth_truncate_size(firth_writer *w, firth_node *real, firth_node **size) {
    converter c = {w, firth_truth(w->code, true)};
    bool is_of_sizes = real->op != FIRTH_CONSTANT && firth_is_known_at_entry(w->code, real);
    ratio r = is_of_sizes ? convert(&c, real) : (ratio){0};
    if (r.numerator && !firth_is_constant(r.denominator, 1))
        assume_between(&c, 0, r.numerator, MOST_EXACT);
    if (!r.numerator || firth_is_constant(c.assumed, false)) {
        *size = firth_cast(w, FIRTH_INT64, real);
        return FIRTH_OK;
    }
    FIRTH_TRY(firth_assume(w, c.assumed, "a size is beyond what floating point holds exactly"));
    *size = firth_simplified(w, firth_divide_down(w->code, r.numerator, r.denominator));
    return FIRTH_OK;
}
