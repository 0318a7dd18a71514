#ifndef FIRTH_IR_SIGNATURE_H
#define FIRTH_IR_SIGNATURE_H

#include "ir/graph.h"

/* Does a node of `g` have the number, types and ranks of inputs that its op takes, and the type and
 * rank that it gives? The inputs must not be NULL. */
bool firth_fits_signature(const firth_graph *g, const firth_node *node);

#endif
