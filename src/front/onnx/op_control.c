#include "front/onnx/operator.h"

const firth_operator firth_control_operators[] = {{0}};
