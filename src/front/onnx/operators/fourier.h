/* The members of the signal family that have a file of their own. */
#ifndef FIRTH_FRONT_ONNX_OPERATORS_FOURIER_H
#define FIRTH_FRONT_ONNX_OPERATORS_FOURIER_H

#include "front/onnx/writer/indices.h"

firth_status firth_lower_tf_idf(firth_operation *op);

#endif
