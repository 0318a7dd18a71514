/* Nodes that call C. */
#ifndef FIRTH_FRONT_ONNX_NODES_CALL_H
#define FIRTH_FRONT_ONNX_NODES_CALL_H

#include "front/onnx/nodes/operator.h"

firth_status firth_lower_c_call(firth_operation *op, firth_code *callee);

#endif
