/* One program as steps of another, so that passes and derivatives cross the call. */
#ifndef FIRTH_DRIVER_INLINING_H
#define FIRTH_DRIVER_INLINING_H

#include "ir/program.h"
#include "ir/structure.h"

/* A program that one caller may inline any number of times. */
typedef struct firth_inlinable {
    firth_program program;
    firth_map tables; /* these and the arrays of `once`, to the caller's, which all calls share */
    firth_map is_shared;
    firth_block once, each_call; /* its steps; the first depend only on its weights */
    int first_fault;             /* among the caller's; -1 until it has been inlined */
} firth_inlinable;

firth_inlinable *firth_new_inlinable(firth_arena *arena, const firth_program *program);

typedef struct firth_inliner {
    firth_program *caller;
    firth_code *code;
    firth_inlinable *callee;
    firth_importer importer;
    firth_location location;
} firth_inliner;

/* Starts one call, with a value for each size. The first call gives the caller the callee's faults
 * and weights, and adds to `start` the steps that depend only on those. */
firth_inliner firth_start_inlining(firth_program *caller, firth_inlinable *callee,
                                   firth_location location, firth_node *const *sizes,
                                   firth_block *start, firth_block *block);

/* The caller's temporary for one of the callee's variables. The caller declares and fills those of
 * the inputs before it adds the steps, and reads those of the results afterwards. */
firth_variable *firth_counterpart(firth_inliner *in, firth_variable *original);

void firth_add_callee(firth_inliner *in, firth_block *block);

#endif
