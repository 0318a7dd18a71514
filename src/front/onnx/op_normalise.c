#include "front/onnx/operator.h"

const firth_operator firth_normalise_operators[] = {{0}};
