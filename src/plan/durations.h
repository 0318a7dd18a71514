/* How long steps take, in rough cycles, as f64 expressions of the sizes. */
#ifndef FIRTH_PLAN_DURATIONS_H
#define FIRTH_PLAN_DURATIONS_H

#include "ir/walk.h"

typedef struct firth_duration {
    firth_node *alone;  /* on one thread */
    firth_node *shared; /* with all threads at the service of each kernel */
} firth_duration;

typedef struct firth_timer {
    firth_code *code;
    int trips_of_a_while;
    firth_map known; /* the duration of each step */
} firth_timer;

firth_duration firth_duration_of(firth_timer *t, firth_block block);

/* At typical sizes. */
double firth_typical_duration(firth_code *c, firth_node *duration, int threads);

/* The duration as it can be told before the block runs: what that sets is guessed. */
firth_node *firth_foresee(firth_code *c, firth_node *duration, const firth_map *changed);

#endif
