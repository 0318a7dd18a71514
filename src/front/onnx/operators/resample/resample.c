#include "front/onnx/operators/resample/resample.h"

enum { MOST_WRITTEN_OUT = 4 };

static firth_node *horner(firth_writer *w, firth_node *x, const double coefficients[4]) {
    firth_node *value = firth_like(w, x, coefficients[0]);
    for (int i = 1; i < 4; i++)
        value = firth_add(w, firth_mul(w, value, x), firth_like(w, x, coefficients[i]));
    return value;
}

firth_node *firth_filter_weight(firth_writer *w, firth_filter filter, double sharpness,
                                firth_node *distance) {
    /* Not fabs: on a sample, its weight must fall as the next one's rises, or derivatives are off.
     */
    firth_node *x = firth_select(w->pool, firth_below(w, firth_like(w, distance, 0), distance),
                                 distance, firth_unary(w->pool, FIRTH_NEGATE, distance));
    firth_node *one = firth_like(w, x, 1);
    firth_node *weight = firth_sub(w, one, x);
    if (filter == FIRTH_CUBIC) {
        double a = sharpness;
        weight = firth_select(w->pool, firth_below(w, x, one),
                              horner(w, x, (double[]){a + 2, -(a + 3), 0, 1}),
                              horner(w, x, (double[]){a, -5 * a, 8 * a, -4 * a}));
    }
    firth_node *radius = firth_like(w, x, firth_filter_radius(filter));
    return firth_select(w->pool, firth_below(w, radius, x), firth_like(w, x, 0), weight);
}

firth_node *firth_sum_terms(firth_writer *w, firth_type type, firth_node *count,
                            firth_term_maker *term, void *data) {
    if (count->op == FIRTH_CONSTANT && count->constant.integer <= MOST_WRITTEN_OUT) {
        firth_node *sum = term(data, firth_index(w->code, 0));
        for (int i = 1; i < count->constant.integer; i++)
            sum = firth_add(w, sum, term(data, firth_index(w->code, i)));
        return sum;
    }
    firth_node *sum = firth_let(w, firth_number(w->pool, type, 0));
    firth_node *index = firth_begin_for(w, count);
    firth_accumulate(w, FIRTH_SUM, sum, term(data, index));
    firth_end(w);
    return sum;
}
