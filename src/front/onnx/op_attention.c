#include "front/onnx/operator.h"

const firth_operator firth_attention_operators[] = {{0}};
