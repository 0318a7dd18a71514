/* Rewriting leaves far more garbage than code. Between these two calls, all that is allocated for
 * the code is scratch, except its nodes and variables. */
#ifndef FIRTH_IR_SCRATCH_H
#define FIRTH_IR_SCRATCH_H

#include "ir/code.h"

typedef struct firth_scratch {
    firth_code *code;
    firth_arena *outer;
    firth_map loads, polynomials;
} firth_scratch;

firth_scratch firth_begin_scratch(firth_code *c);

/* Releases the scratch, and returns a copy of the steps that outlives it. */
firth_block firth_end_scratch(const firth_scratch *s, firth_block kept);

/* The same, with the copy in `arena`. */
firth_block firth_end_scratch_in(const firth_scratch *s, firth_block kept, firth_arena *arena);

/* A copy of the steps, and of those inside them, in `arena`. */
firth_block firth_copy_block(firth_arena *arena, firth_block block);

#endif
