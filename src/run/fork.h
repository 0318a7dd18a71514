/* Staying usable in the child of a fork.
 *
 * libgomp keeps a pool of workers for each thread that has used it, for Firth or for anyone else.
 * The child's first thread inherits its pool without the workers, and would wait for them forever.
 * A new thread has no pool yet, so that is where such a call runs. */
#ifndef FIRTH_RUN_FORK_H
#define FIRTH_RUN_FORK_H

#include "base/arena.h"

#include <pthread.h>

/* Zeros, which a fork sets to zeros again in the child. That frees any lock there, and forgets any
 * thread that waited. */
firth_status firth_map_unforked(size_t size, void **memory, firth_error *error);
void firth_unmap_unforked(void *memory, size_t size);

/* A fork sets all of this to zeros in the child. */
typedef struct firth_process_state {
    pthread_mutex_t lock;
    bool is_original; /* the process has not been forked since its program started */
} firth_process_state;

firth_status firth_watch_process(firth_arena *arena, firth_process_state **state,
                                 firth_error *error);

/* For the child of a process that is known not to have used OpenMP. */
static inline void firth_trust_pool(firth_process_state *state) {
    state->is_original = true;
}

bool firth_is_first_thread(void);

static inline bool firth_may_have_stale_pool(const firth_process_state *state) {
    return !state->is_original && firth_is_first_thread();
}

/* Waits for the work, and returns its status. */
firth_status firth_on_new_thread(firth_status (*work)(void *), void *data, firth_error *error);

#endif
