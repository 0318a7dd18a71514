#include "front/onnx/operator.h"

const firth_operator firth_slice_operators[] = {{0}};
