/* The constants of a model that training may change. Built code does not fold them, however small
 * they are, so that it can take another set. */
#ifndef FIRTH_FRONT_ONNX_LEARNED_H
#define FIRTH_FRONT_ONNX_LEARNED_H

#include "front/onnx/walk.h"

/* The messages of the constants that may be learned: the initializers, and the Constant nodes that
 * are no scalars, unless they decide a shape, a condition or how an operator works. */
firth_map firth_find_learnable(firth_arena *arena, const firth_onnx_model *model);

/* The constant's table, with its elements unknown if the importer's `learnable` has it. */
const firth_tensor *firth_keep_if_learned(firth_importer *im, firth_onnx_constant constant,
                                          const firth_weights *weights, const firth_tensor *table);

#endif
