#ifndef FIRTH_IR_VERIFY_H
#define FIRTH_IR_VERIFY_H

#include "ir/graph.h"

/* Checks every rule of ir/graph.h: structure, visibility, types, and one use of each version. */
firth_status firth_verify(const firth_graph *g, firth_error *error);

#endif
