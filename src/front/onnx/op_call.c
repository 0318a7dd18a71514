#include "front/onnx/op_call.h"

firth_status firth_lower_c_call(firth_operation *op, firth_code *callee) {
    return firth_refuse(op, "a node cannot call the C function %s", callee->name);
}
