/* The processes of `firth cc`: the real compiler, which speaks to the user, and workers, which may
 * crash or run out of time without harm. An interrupt ends them all at once, and ends this process
 * only when it has cleaned up. */
#ifndef FIRTH_CLI_CC_CHILDREN_H
#define FIRTH_CLI_CC_CHILDREN_H

#include "base/text.h"

/* Replaces this process, and so returns only to fail. */
firth_status firth_become(firth_arena *arena, firth_strings words, firth_error *error);

/* Comes before the others. The interrupt takes effect when the arena is released. */
firth_status firth_catch_interrupts(firth_arena *arena, firth_error *error);
bool firth_is_interrupted(void);

firth_status firth_start_real_compiler(firth_arena *arena, firth_strings words, firth_error *error);
int firth_await_real_compiler(void); /* its exit status, as a shell would give it */

/* Does the work in a process of its own, whose temporary files go in `folder`. If that never
 * returns, the status is FIRTH_SYSTEM_ERROR. */
firth_status firth_work_apart(firth_arena *arena, const char *folder, firth_arena_work *work,
                              void *data, firth_error *error);

#endif
