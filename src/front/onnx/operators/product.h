/* Products, for the families that build on them. */
#ifndef FIRTH_FRONT_ONNX_OPERATORS_PRODUCT_H
#define FIRTH_FRONT_ONNX_OPERATORS_PRODUCT_H

#include "front/onnx/nodes/operator.h"

/* NumPy's matmul, of tensors that have one dtype. */
firth_status firth_multiply_matrices(firth_operation *op, const firth_tensor *a,
                                     const firth_tensor *b, const firth_tensor **product);

#endif
