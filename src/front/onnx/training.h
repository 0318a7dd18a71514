/* What operators do differently while a model is trained (firth_onnx_training in import.h). */
#ifndef FIRTH_FRONT_ONNX_TRAINING_H
#define FIRTH_FRONT_ONNX_TRAINING_H

#include "front/onnx/nodes/operator.h"

bool firth_is_training(const firth_operation *op);

/* Exporters write a fixed batch size into Reshape's shape. If x and that shape both start with the
 * batch, this makes the shape start with the rows that there are now. */
void firth_follow_rows(const firth_operation *op, const firth_tensor *x, firth_extents *shape);

/* A bool for each element of x, which is false with this probability. It depends on the step's key,
 * the node, the trips of the loops around it, and the element's place in the batch of all
 * processes. */
const firth_tensor *firth_draw_mask(firth_operation *op, const firth_tensor *x, double ratio);

/* Does this BatchNormalization take its statistics from the batch? */
bool firth_learns_statistics(const firth_operation *op);

/* The sum, or the count, that all processes have together. */
const firth_tensor *firth_sum_of_all(firth_operation *op, const firth_tensor *own);
firth_node *firth_count_of_all(firth_operation *op, firth_node *own);

/* Adds the result that is to replace a weight after the step. A layer that is applied again goes on
 * from the latest value, and the last result counts. */
const firth_tensor *firth_latest_of(const firth_operation *op, const firth_tensor *weight);
void firth_renew(firth_operation *op, const firth_tensor *weight, const firth_tensor *next);

#endif
