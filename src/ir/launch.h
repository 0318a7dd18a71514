/* Launches. A FIRTH_STEP_LAUNCH runs its body in every thread of a grid, whose extents along x, y
 * and z are its three arguments. If it has `block_threads` they count blocks of that many threads,
 * and otherwise threads.
 *
 * Each thread has its own of the scalars that the body sets and the arrays that it declares, unless
 * those are FIRTH_IN_BLOCK. Only a launch of one block may set a scalar for later steps, and all
 * its threads must then give it one value.
 *
 * A call with neither a callee nor an external is a product by the vendor's library. Its arguments
 * are the fields of a firth_gpu_product (gpu/calls.h), in order. */
#ifndef FIRTH_IR_LAUNCH_H
#define FIRTH_IR_LAUNCH_H

#include "ir/walk.h"

firth_step *firth_add_launch(firth_code *c, firth_block *block, firth_location location,
                             firth_node *blocks, int block_threads, firth_block body);

bool firth_is_one_block(const firth_step *launch);

firth_node *firth_thread_in_block(firth_code *c);
firth_node *firth_block_in_grid(firth_code *c);

/* The threads of a block wait for each other, and then see each other's stores. */
void firth_add_barrier(firth_code *c, firth_block *block);

/* Adds steps for the first thread of each block alone. */
void firth_add_for_first_thread(firth_code *c, firth_block *block, firth_block steps);

/* A launch, or the call that stands for one or for a library's product. */
bool firth_is_device_work(const firth_step *step);
bool firth_holds_device_work(firth_block block);

/* Why a GPU cannot run the steps, or NULL. */
const char *firth_gpu_obstacle(firth_code *c, firth_block block, bool exact);

/* The expressions that the step itself evaluates. */
firth_nodes firth_step_expressions(firth_code *c, const firth_step *step);

/* Does any part of the steps compute in the type? */
bool firth_uses_type(firth_code *c, firth_block block, firth_type type);

/* The bytes of the array if they are a constant, and otherwise INT64_MAX. */
int64_t firth_fixed_bytes(firth_code *c, const firth_variable *array);

#endif
