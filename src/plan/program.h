/* The plans of a program and of its preparation, once their kernels are calls. */
#ifndef FIRTH_PLAN_PROGRAM_H
#define FIRTH_PLAN_PROGRAM_H

#include "ir/program.h"
#include "plan/plan.h"

/* The arrays that are prepared once and kept in one block of memory. */
typedef struct firth_weights {
    firth_variables arrays;
    FIRTH_LIST(int64_t) offsets;
    int64_t size;
} firth_weights;

/* Those that `body` uses: the ones in `prepared`, and all but the smallest tables. */
firth_weights firth_lay_out_weights(firth_code *c, firth_block body, const firth_map *prepared);

/* PREFIX_steps(weights, workspace, context, threads, sizes, inputs, results, extents). */
firth_plan *firth_plan_program(const firth_program *program, const firth_weights *weights,
                               const char *prefix);

/* PREFIX_steps(weights, scratch, tables). `tables` gets the variables that it reads from there. */
firth_plan *firth_plan_preparation(firth_code *c, firth_block steps, const firth_weights *weights,
                                   const char *prefix, firth_variables *tables);

#endif
