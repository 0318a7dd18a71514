#ifndef FIRTH_FRONT_ONNX_OP_POOL_INVERSE_H
#define FIRTH_FRONT_ONNX_OP_POOL_INVERSE_H

#include "front/onnx/operator.h"

firth_status firth_lower_unpool(firth_operation *op);

#endif
