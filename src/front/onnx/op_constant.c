#include "front/onnx/operator.h"

const firth_operator firth_constant_operators[] = {{0}};
