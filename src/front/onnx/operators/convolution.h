/* Convolution, for the operators that build on it. */
#ifndef FIRTH_FRONT_ONNX_OPERATORS_CONVOLUTION_H
#define FIRTH_FRONT_ONNX_OPERATORS_CONVOLUTION_H

#include "front/onnx/nodes/window.h"

typedef struct firth_convolution {
    const firth_tensor *x, *weights, *bias; /* the bias may be NULL */
    firth_node *groups;
    firth_window window;
    firth_dtype dtype; /* of the result */
} firth_convolution;

/* Given the tensors, reads the attributes and checks the shapes. */
firth_status firth_read_convolution(firth_operation *op, firth_convolution *v);

const firth_tensor *firth_convolve(firth_writer *w, const firth_convolution *v);

/* Checks that a bias, if there is one, is a vector of this length. */
firth_status firth_check_bias(firth_operation *op, const firth_tensor *bias, firth_node *channels);

#endif
