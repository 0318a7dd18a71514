/* The plans of a program and of its preparation, once their kernels are calls. */
#ifndef FIRTH_PLAN_PROGRAM_H
#define FIRTH_PLAN_PROGRAM_H

#include "ir/program.h"
#include "maps/maps.h"
#include "plan/plan.h"

/* The arrays that are prepared once and kept in one block of memory. */
typedef struct firth_weights {
    firth_variables arrays;
    FIRTH_LIST(int64_t) offsets;
    int64_t size;
} firth_weights;

/* Those that the body uses: the prepared ones, and its tables, but for the smallest on a CPU. */
firth_weights firth_lay_out_weights(const firth_maps *m);

/* PREFIX_steps(weights, workspace, context, threads, sizes, inputs, results, extents). */
firth_plan *firth_plan_program(const firth_program *program, const firth_weights *weights,
                               const struct firth_gpu_layout *gpu, const char *prefix);

/* PREFIX_steps(weights, scratch, tables). `tables` gets the variables that it reads from there. */
firth_plan *firth_plan_preparation(firth_code *c, firth_block steps, const firth_weights *weights,
                                   const char *prefix, firth_variables *tables);

#endif
