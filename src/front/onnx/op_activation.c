#include "front/onnx/operator.h"

const firth_operator firth_activation_operators[] = {{0}};
