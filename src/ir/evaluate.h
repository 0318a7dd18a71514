/* The meaning of each arithmetic node, shared by the interpreter and by constant folding. */
#ifndef FIRTH_IR_EVALUATE_H
#define FIRTH_IR_EVALUATE_H

#include "ir/graph.h"

/* Applies an arithmetic node to the values of its inputs. False if an integer division traps. */
bool firth_apply(const firth_node *node, const firth_scalar *inputs, firth_scalar *result);

typedef bool firth_leaf_value(const firth_node *leaf, void *data, firth_scalar *value);

/* Evaluates a small expression, asking `leaf` for whatever is neither arithmetic nor a constant.
 * False if `leaf` returns false or a division traps. */
bool firth_evaluate(const firth_node *node, firth_leaf_value *leaf, void *data,
                    firth_scalar *result);

#endif
