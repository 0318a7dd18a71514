/* Operators whose result at each place depends only on their broadcast inputs there. */
#ifndef FIRTH_FRONT_ONNX_NODES_ELEMENTWISE_H
#define FIRTH_FRONT_ONNX_NODES_ELEMENTWISE_H

#include "front/onnx/nodes/operator.h"

/* `x` has an element for each input, or NULL where that is left out. */
typedef firth_node *firth_formula(firth_operation *op, firth_node *const *x);

/* Sets the first output. */
firth_status firth_map_elements(firth_operation *op, firth_dtype dtype, firth_formula *formula);

/* Defines the lowering of a formula whose result has the first input's type. */
#define FIRTH_ELEMENTWISE(lowering, formula)                                                       \
    static firth_status lowering(firth_operation *op) {                                            \
        return firth_map_elements(op, op->inputs[0]->dtype, formula);                              \
    }

#endif
