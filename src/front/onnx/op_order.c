#include "front/onnx/operator.h"

const firth_operator firth_order_operators[] = {{0}};
