/* The builder's algebra. Every rule keeps the value, and a floating value's bits. */
#ifndef FIRTH_IR_FOLD_H
#define FIRTH_IR_FOLD_H

#include "ir/graph.h"

/* A simpler node with the value of the scalar arithmetic `model`, or NULL. */
firth_node *firth_fold(firth_graph *g, const firth_node *model);

/* The rules for floating arithmetic, comparisons and conversions among floating types. */
firth_node *firth_fold_floating(firth_graph *g, const firth_node *model);

/* The element of a Table at constant indices, or NULL. */
firth_node *firth_fold_read(firth_graph *g, const firth_node *array, firth_node *const *indices);

#endif
