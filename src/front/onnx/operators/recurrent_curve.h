/* The activation functions that a recurrent layer may name. */
#ifndef FIRTH_FRONT_ONNX_OPERATORS_RECURRENT_CURVE_H
#define FIRTH_FRONT_ONNX_OPERATORS_RECURRENT_CURVE_H

#include "front/onnx/nodes/operator.h"

typedef struct firth_curve {
    int kind;
    double alpha, beta;
} firth_curve;

/* Fills in a curve for each name. The node's alphas and betas go, in order, to those that
 * take one. */
firth_status firth_read_curves(firth_operation *op, firth_strings names, firth_curve *curves);

firth_node *firth_apply_curve(firth_writer *w, const firth_curve *curve, firth_node *x);

#endif
