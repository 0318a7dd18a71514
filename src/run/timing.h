/* Times pieces of work in turn, round after round, so that they meet the same machine. */
#ifndef FIRTH_RUN_TIMING_H
#define FIRTH_RUN_TIMING_H

#include "base/arena.h"

typedef struct firth_timing {
    double median, least; /* seconds */
    int runs;
} firth_timing;

typedef struct firth_race {
    int count;
    void (*reset)(void *data); /* before each run, and not timed */
    firth_status (*run)(void *data, int index, firth_error *error);
    void *data;
} firth_race;

firth_status firth_time_race(firth_arena *arena, const firth_race *race, firth_timing *timings,
                             firth_error *error);

firth_timing firth_summarise_times(double *seconds, int runs); /* which it sorts */

/* Zeroed, and starting a line of the cache, so that no runner's time depends on luck. */
void *firth_allocate_lines(firth_arena *arena, size_t size);

double firth_now(void); /* seconds */

#endif
