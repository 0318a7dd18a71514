/* Joining the other ranks of an MPI job, and leaving them. */
#ifndef FIRTH_CLI_TRAIN_RANKS_H
#define FIRTH_CLI_TRAIN_RANKS_H

#include "base/arena.h"
#include "cli/train/mpi/world.h"

/* Leaves the world all zeros unless a launcher has started this process as one of several. */
firth_status firth_join_ranks(firth_arena *arena, firth_world *world, firth_error *error);

/* After a failure it does not return: the error is printed once, and the job ends with status 1. */
void firth_leave_ranks(const firth_world *world, bool has_failed, const firth_error *error);

#endif
