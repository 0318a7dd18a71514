/* Indices, and lists of them or of extents. */
#ifndef FIRTH_FRONT_ONNX_WRITER_INDICES_H
#define FIRTH_FRONT_ONNX_WRITER_INDICES_H

#include "front/onnx/writer/formulas.h"

/* Beyond any extent, and small enough that a few sums of such indices do not overflow. */
#define FIRTH_FAR_INDEX (INT64_C(1) << 48)

/* 0 <= index < extent */
firth_node *firth_is_inside(firth_writer *w, firth_node *index, firth_node *extent);

/* The nearest index in [0, extent), for a positive extent. */
firth_node *firth_nearest_inside(firth_writer *w, firth_node *index, firth_node *extent);

/* Truncates a floating value to an i64 within FIRTH_FAR_INDEX of zero. NaN gives the least. */
firth_node *firth_whole_index(firth_writer *w, firth_node *value);

void firth_increment(firth_writer *w, firth_node *counter);

/* Copies `count` nodes, and returns the end of the copy. */
firth_node **firth_put_nodes(firth_node **to, firth_node *const *from, int count);

/* The `count` nodes with another at `axis`, in place of the one there, or before it. */
firth_extents firth_replacing(int count, firth_node *const *nodes, int axis, firth_node *node);
firth_extents firth_inserting(int count, firth_node *const *nodes, int axis, firth_node *node);
firth_extents firth_removing(int count, firth_node *const *nodes, int axis);

/* The row-major position of some subscripts, and the way back. */
firth_node *firth_flat_position(firth_code *c, int rank, firth_node *const *extents,
                                firth_node *const *at);
firth_extents firth_subscripts_of(firth_code *c, int rank, firth_node *const *extents,
                                  firth_node *position);

#endif
