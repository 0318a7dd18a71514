/* Tensors with an axis for heads. */
#ifndef FIRTH_FRONT_ONNX_OPERATORS_ATTENTION_H
#define FIRTH_FRONT_ONNX_OPERATORS_ATTENTION_H

#include "front/onnx/nodes/operator.h"

enum { BATCH, HEAD, TOKEN, FEATURE, HEADED_RANK };

/* Gives an input the four axes, if its heads lie side by side in its last; and the way back. */
firth_status firth_split_heads(firth_operation *op, int index, const char *attribute,
                               const firth_tensor **split);
const firth_tensor *firth_join_heads(firth_writer *w, const firth_tensor *t);

#endif
