#include "front/onnx/operator.h"

const firth_operator firth_cast_operators[] = {{0}};
