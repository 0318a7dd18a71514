#include "front/onnx/operator.h"

const firth_operator firth_loss_operators[] = {{0}};
