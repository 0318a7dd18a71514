#include "front/onnx/operator.h"

const firth_operator firth_pool_operators[] = {{0}};
