#include "front/onnx/operator.h"

const firth_operator firth_convolution_operators[] = {{0}};
