#include "front/onnx/operator.h"

const firth_operator firth_index_operators[] = {{0}};
