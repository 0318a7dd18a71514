#include "front/onnx/operator.h"

const firth_operator firth_shape_operators[] = {{0}};
