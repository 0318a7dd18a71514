/* Initializers that a derivative is taken for. */
#ifndef FIRTH_FRONT_ONNX_WEIGHTS_VARIED_H
#define FIRTH_FRONT_ONNX_WEIGHTS_VARIED_H

#include "front/onnx/walk.h"

/* Puts the request's weights in the namespace. Their tables are still empty, so nothing can be
 * folded: to every lowering they are as unknown as an input. */
void firth_bind_weights(firth_importer *im, firth_namespace *space);

/* Once all is lowered. */
void firth_fill_weights(firth_importer *im);

#endif
