/* What a graph does, as far as making up its inputs and judging its results need to know. */
#ifndef FIRTH_RUN_INPUTS_TRAITS_H
#define FIRTH_RUN_INPUTS_TRAITS_H

#include "run/inputs/signature.h"

typedef struct firth_traits {
    int loop_depth;
    firth_type precision; /* the narrowest floating type that it computes in */
    bool needs_positive;  /* it takes roots, powers or logarithms */
    bool has_indirection; /* an index comes from an array */
    int64_t index_limit;  /* the least constant extent that such an index runs over */
} firth_traits;

/* Without a graph, these are cautious guesses. */
firth_traits firth_find_traits(firth_arena *arena, const firth_signature *signature);

#endif
