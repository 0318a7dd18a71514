#include "front/onnx/operator.h"

const firth_operator firth_product_operators[] = {{0}};
