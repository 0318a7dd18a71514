#include "front/onnx/operator.h"

const firth_operator firth_quantise_operators[] = {{0}};
