#include "front/onnx/operator.h"

const firth_operator firth_reduce_operators[] = {{0}};
