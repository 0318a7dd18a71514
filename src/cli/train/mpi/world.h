/* The ranks that mpirun has started. world.c is a library of its own, so that only they load MPI.
 */
#ifndef FIRTH_CLI_TRAIN_MPI_WORLD_H
#define FIRTH_CLI_TRAIN_MPI_WORLD_H

#include <firth.h>

typedef struct firth_world {
    firth_ranks ranks;
    int cores; /* this rank's share of its host's */

    /* Do all ranks come here, within this time if that is positive? If so MPI has ended. */
    bool (*leave)(double seconds);
    void (*abort)(int status); /* ends all ranks */
} firth_world;

/* Starts MPI, which ends the process if it fails. */
typedef void firth_world_joiner(firth_world *world);
firth_world_joiner firth_join_world;

#endif
