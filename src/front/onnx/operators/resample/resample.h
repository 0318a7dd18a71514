/* What the operators that sample between elements share. */
#ifndef FIRTH_FRONT_ONNX_OPERATORS_RESAMPLE_RESAMPLE_H
#define FIRTH_FRONT_ONNX_OPERATORS_RESAMPLE_RESAMPLE_H

#include "front/onnx/nodes/operator.h"

typedef enum firth_filter { FIRTH_NEAREST, FIRTH_LINEAR, FIRTH_CUBIC } firth_filter;

/* How many elements the filter takes in on either side. */
static inline int firth_filter_radius(firth_filter filter) {
    return filter == FIRTH_CUBIC ? 2 : 1;
}

/* The weight of an element at a signed distance. `sharpness` is the cubic's slope at distance 1. */
firth_node *firth_filter_weight(firth_writer *w, firth_filter filter, double sharpness,
                                firth_node *distance);

/* The sum of term(0) to term(count - 1): written out if they are few, and otherwise a loop. */
typedef firth_node *firth_term_maker(void *data, firth_node *index);
firth_node *firth_sum_terms(firth_writer *w, firth_type type, firth_node *count,
                            firth_term_maker *term, void *data);

#endif
