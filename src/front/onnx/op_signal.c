#include "front/onnx/operator.h"

const firth_operator firth_signal_operators[] = {{0}};
