#include "front/onnx/operator.h"

const firth_operator firth_recurrent_operators[] = {{0}};
