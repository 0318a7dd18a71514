/* Sizes that a model computes in floating point, such as floor(0.5 * width). */
#ifndef FIRTH_FRONT_ONNX_WRITER_RATIO_H
#define FIRTH_FRONT_ONNX_WRITER_RATIO_H

#include "front/onnx/writer/tensor.h"

/* A floating value cast to i64. If it is computed from sizes, this is integer arithmetic on them
 * where possible, under the assumption that they are too small for any rounding to matter. */
firth_status firth_truncate_size(firth_writer *w, firth_node *real, firth_node **size);

#endif
