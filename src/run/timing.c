#include "run/timing.h"

#include "base/cpu.h"

#include <stdint.h>
#include <stdlib.h>
#include <time.h>

enum { MOST_ROUNDS = 1001 };

double firth_now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec + 1e-9 * (double)t.tv_nsec;
}

void *firth_allocate_lines(firth_arena *arena, size_t size) {
    char *memory = firth_allocate(arena, size + FIRTH_CACHE_LINE, 1);
    return memory + -(uintptr_t)memory % FIRTH_CACHE_LINE;
}

/* About a second, but more for slow calls, so that the median passes over the cold first one. */
static bool is_enough(int rounds, double seconds) {
    return rounds == MOST_ROUNDS || (rounds >= 7 && seconds > 1) || (rounds >= 3 && seconds > 10);
}

static int compare_seconds(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

firth_timing firth_summarise_times(double *seconds, int runs) {
    qsort(seconds, (size_t)runs, sizeof *seconds, compare_seconds);
    return (firth_timing){(seconds[(runs - 1) / 2] + seconds[runs / 2]) / 2, seconds[0], runs};
}

firth_status firth_time_race(firth_arena *arena, const firth_race *race, firth_timing *timings,
                             firth_error *error) {
    double *seconds = FIRTH_NEW_ARRAY(arena, double, race->count *MOST_ROUNDS), start = firth_now();
    int rounds = 0;
    for (; !is_enough(rounds, firth_now() - start); rounds++) {
        for (int i = 0; i < race->count; i++) {
            race->reset(race->data);
            double before = firth_now();
            FIRTH_TRY(race->run(race->data, i, error));
            seconds[i * MOST_ROUNDS + rounds] = firth_now() - before;
        }
    }
    for (int i = 0; i < race->count; i++)
        timings[i] = firth_summarise_times(&seconds[i * MOST_ROUNDS], rounds);
    return FIRTH_OK;
}
