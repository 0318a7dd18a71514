/* Sums over ranks, by the caller's own function, while the step that asked for them goes on.
 *
 * Small arrays are joined into buckets, since a message costs more than their bytes. Which arrays
 * share a bucket depends only on their order and sizes, so all ranks agree, on every run. */
#ifndef FIRTH_TRAIN_SUMMING_H
#define FIRTH_TRAIN_SUMMING_H

#include "base/arena.h"
#include "ir/peers.h"

/* Its thread, if the ranks allow one, ends with the arena. */
firth_status firth_open_sums(firth_arena *arena, const firth_ranks *ranks,
                             const firth_peers **peers, firth_error *error);

/* Fails if any sum ever has. Such a sum gives NaN, so that no step uses it. */
firth_status firth_check_sums(const firth_peers *peers, firth_error *error);

/* Starts, finishes and checks one sum. `peers` may be NULL, for a lone process. */
firth_status firth_sum_now(const firth_peers *peers, double *numbers, int count,
                           firth_error *error);

#endif
