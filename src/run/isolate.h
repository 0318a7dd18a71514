/* The user's code runs in a process of its own, so that a crash becomes an error. */
#ifndef FIRTH_RUN_ISOLATE_H
#define FIRTH_RUN_ISOLATE_H

#include "base/arena.h"

#include <stdbool.h>

/* Zeroed memory in which an isolated process can leave results. It ends right at pages that fault,
 * and starts less than a page after others. */
firth_status firth_share(firth_arena *arena, size_t size, void **memory, firth_error *error);

/* For a task that may be stopped by Ctrl-C. Such a signal then ends it at once, but ends this
 * process only after the arena has cleaned up what was made since this call. */
typedef struct firth_interruptions firth_interruptions;
firth_interruptions *firth_defer_interruptions(firth_arena *arena);

/* The same from now on, for firth_supervise. What this process has printed is flushed before it
 * ends.
 */
firth_interruptions *firth_hold_interruptions(firth_arena *arena);
int firth_count_interruptions(firth_interruptions *interruptions);

typedef struct firth_isolated {
    firth_arena_work *work;
    void *data;
    const char *name; /* of the code, for the error if it never returns */
    firth_location location;
    bool is_quiet;                      /* its standard output is discarded */
    const char *advice;                 /* for after a crash, or NULL */
    firth_interruptions *interruptions; /* or NULL */
} firth_isolated;

/* Discards standard output until the arena is released. */
void firth_mute_output(firth_arena *arena);

/* The caller must have no other threads. */
firth_status firth_isolate(firth_arena *arena, const firth_isolated *task, firth_error *error);

/* The same, but the process and all that it started are killed at the deadline, which is by
 * firth_now, or by a new interruption. That gives FIRTH_CANCELLED. */
firth_status firth_supervise(firth_arena *arena, const firth_isolated *task, double deadline,
                             firth_error *error);

#endif
