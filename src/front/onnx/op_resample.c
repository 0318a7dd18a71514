#include "front/onnx/operator.h"

const firth_operator firth_resample_operators[] = {{0}};
