/* The reference interpreter: the oracle for passes. */
#ifndef FIRTH_IR_INTERPRET_H
#define FIRTH_IR_INTERPRET_H

#include "ir/graph.h"

typedef struct firth_argument {
    firth_scalar scalar;
    void *elements; /* of an array, which is updated in place; arrays may overlap */
    int64_t length; /* how many elements there are */
} firth_argument;

/* One argument for each parameter, and room for result_count results. An access outside an array
 * and a division by zero are located errors. */
firth_status firth_interpret(const firth_graph *g, const firth_argument *arguments,
                             firth_scalar *results, firth_error *error);

#endif
