/* Turning one trip of a loop into a vector of trips. */
#ifndef FIRTH_LOOPS_REALISE_VECTOR_H
#define FIRTH_LOOPS_REALISE_VECTOR_H

#include "loops/lanes.h"

typedef struct firth_vectoriser {
    firth_code *code;
    const firth_lanes *lanes;
    firth_node *first;          /* the index of lane 0 */
    firth_map vectors;          /* the variable for each varying scalar */
    firth_map values, in_lanes; /* the expressions of the current step that are done */
    firth_node *mask;           /* of the lanes that are running, or NULL for all */
    firth_block *block;         /* gets what an expression needs done before it */
} firth_vectoriser;

/* A bool becomes a mask. */
firth_node *firth_vector_of(firth_vectoriser *v, firth_node *scalar);
firth_node *firth_lane_of(firth_vectoriser *v, firth_node *scalar, int lane);

/* The variable that holds all lanes of a varying scalar. */
firth_node *firth_vector_variable(firth_vectoriser *v, firth_variable *scalar);

void firth_store_vector(firth_vectoriser *v, firth_node *element, firth_node *value);

firth_node *firth_blend(firth_vectoriser *v, firth_node *mask, firth_node *if_set,
                        firth_node *otherwise);
firth_node *firth_any_lane(firth_vectoriser *v, firth_node *mask);

#endif
