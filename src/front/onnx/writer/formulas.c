#include "front/onnx/writer/formulas.h"

firth_node *firth_magnitude_of(firth_writer *w, firth_node *x) {
    if (firth_is_floating(x->type)) return firth_math_of(w, FIRTH_MATH_FABS, x);
    return firth_select(w->pool, firth_below_zero(w, x), firth_negated(w, x), x);
}

/* The strict test makes a maximum or a minimum, which is one instruction. */
static firth_node *reaches(firth_writer *w, firth_node *low, firth_node *high) {
    return firth_binary(w->pool, w->is_differentiated ? FIRTH_LE : FIRTH_LT, low, high);
}

firth_node *firth_where_negative(firth_writer *w, firth_node *x, firth_node *value) {
    return firth_select(w->pool, reaches(w, x, firth_like(w, x, 0)), value, x);
}

firth_node *firth_saturated(firth_writer *w, firth_node *x) {
    firth_node *one = firth_like(w, x, 1),
               *raised = firth_where_negative(w, x, firth_like(w, x, 0));
    return firth_select(w->pool, reaches(w, one, raised), one, raised);
}

/* The kinks of its two terms cancel only if both take the same side at 0. */
firth_node *firth_softplus(firth_writer *w, firth_node *x) {
    firth_node *size = w->is_differentiated ? firth_where_negative(w, x, firth_negated(w, x))
                                            : firth_math_of(w, FIRTH_MATH_FABS, x);
    firth_node *small = firth_math_of(w, FIRTH_MATH_EXP, firth_negated(w, size));
    return firth_add(w, firth_where_negative(w, x, firth_like(w, x, 0)),
                     firth_math_of(w, FIRTH_MATH_LOG1P, small));
}

firth_node *firth_logistic(firth_writer *w, firth_node *top, firth_node *x) {
    firth_node *decay = firth_math_of(w, FIRTH_MATH_EXP, firth_negated(w, x));
    return firth_div(w, top, firth_add(w, decay, firth_like(w, x, 1)));
}
