#ifndef FIRTH_FRONT_ONNX_OPERATORS_UNPOOL_H
#define FIRTH_FRONT_ONNX_OPERATORS_UNPOOL_H

#include "front/onnx/nodes/operator.h"

firth_status firth_lower_unpool(firth_operation *op);

#endif
