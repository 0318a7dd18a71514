/* What the files of the slice family share. */
#ifndef FIRTH_FRONT_ONNX_OPERATORS_SLICE_H
#define FIRTH_FRONT_ONNX_OPERATORS_SLICE_H

#include "front/onnx/nodes/operator.h"

/* Sets the first output to the tensors, end to end on one axis. */
firth_status firth_concatenate(firth_operation *op, int count, const firth_tensor *const *parts,
                               int64_t axis);

/* Checks that the lengths add up to the axis, and cuts it into `parts`. */
firth_status firth_split_into(firth_operation *op, int axis, firth_nodes lengths,
                              const firth_tensor **parts);

/* An input of integers, or an attribute if the opset is before `since`. */
firth_status firth_moved_values(firth_operation *op, const char *attribute, int index, int since,
                                firth_nodes *values);

/* An offset along an axis, brought into a range where sums of it cannot wrap. */
firth_node *firth_tamed(firth_writer *w, firth_node *offset);

#endif
