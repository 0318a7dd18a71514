/* The constants of a model that training may change. Built code does not fold them, however small
 * they are, so that it can take another set. */
#ifndef FIRTH_FRONT_ONNX_WEIGHTS_LEARNED_H
#define FIRTH_FRONT_ONNX_WEIGHTS_LEARNED_H

#include "front/onnx/walk.h"
#include "front/onnx/weights/inventory.h"

/* The messages of the constants that may be learned: the initializers, and the Constant nodes that
 * are no scalars, unless they decide a shape, a condition or how an operator works. */
firth_map firth_find_learnable(firth_arena *arena, const firth_onnx_model *model);

/* Notes where the request's inventory has the next part of a table. NULL without an inventory. */
firth_stored_tensor *firth_add_origin(const firth_importer *im, firth_variable *table,
                                      firth_onnx_constant constant);

/* The constant's table, with its elements unknown if the inventory says that they may be learned.
 */
const firth_tensor *firth_keep_table(const firth_importer *im, firth_onnx_constant constant,
                                     const firth_tensor *table);

/* For whatever reads a table's elements regardless: a file of weights may not change them. */
void firth_fix_table(const firth_variable *table);

#endif
