/* Short names for the pieces of formulas. */
#ifndef FIRTH_FRONT_ONNX_WRITER_FORMULAS_H
#define FIRTH_FRONT_ONNX_WRITER_FORMULAS_H

#include "front/onnx/writer/tensor.h"

static inline firth_node *firth_like(firth_writer *w, const firth_node *x, double value) {
    return firth_floating(w->pool, x->type, value);
}

static inline firth_node *firth_below(firth_writer *w, firth_node *a, firth_node *b) {
    return firth_binary(w->pool, FIRTH_LT, a, b);
}

static inline firth_node *firth_below_zero(firth_writer *w, firth_node *x) {
    return firth_below(w, x, firth_like(w, x, 0));
}

static inline firth_node *firth_negated(firth_writer *w, firth_node *x) {
    return firth_unary(w->pool, FIRTH_NEGATE, x);
}

static inline firth_node *firth_not_a_number(firth_writer *w, firth_node *x) {
    return firth_binary(w->pool, FIRTH_NE, x, x);
}

firth_node *firth_magnitude_of(firth_writer *w, firth_node *x); /* of an integer too */

/* These two keep a NaN in x. */

static inline firth_node *firth_no_less_than(firth_writer *w, firth_node *x, firth_node *low) {
    return firth_select(w->pool, firth_below(w, x, low), low, x);
}

static inline firth_node *firth_no_more_than(firth_writer *w, firth_node *x, firth_node *high) {
    return firth_select(w->pool, firth_below(w, high, x), high, x);
}

/* Pieces of activations. Where two meet, the slope is the one that PyTorch takes. */

firth_node *firth_where_negative(firth_writer *w, firth_node *x, firth_node *value); /* else x */
firth_node *firth_saturated(firth_writer *w, firth_node *x); /* from 0 to 1 */
firth_node *firth_softplus(firth_writer *w, firth_node *x);

firth_node *firth_logistic(firth_writer *w, firth_node *top, firth_node *x); /* top / (1 + e^-x) */

#endif
