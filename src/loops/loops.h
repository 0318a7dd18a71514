/* Loop optimisation: finds the nests that would gain, schedules them, and adds to the code's checks
 * whatever that assumed. */
#ifndef FIRTH_LOOPS_LOOPS_H
#define FIRTH_LOOPS_LOOPS_H

#include "base/cpu.h"
#include "base/text.h"
#include "ir/code.h"

typedef struct firth_goal {
    firth_cpu cpu;
    bool exact;        /* keep the source's arithmetic */
    bool is_for_gpu;   /* independent loops go outermost, and get no other style */
    bool is_in_team;   /* the caller's threads run it, so it starts none */
    double test_share; /* of the work, that a test of rows may take; 0 for any */
} firth_goal;

/* Where a region's loops reach in the caller's arrays. It is worked out when it is first needed. */
typedef struct firth_overlaps firth_overlaps;

/* Given what each of `count` streams writes and uses: a test, for the end of the code's checks,
 * that none writes what another reaches under a second name. NULL if that cannot be tested cheaply.
 */
firth_node *firth_lie_apart(firth_overlaps *o, int count, const firth_variables *written,
                            const firth_variables *used);

typedef struct firth_outcome {
    bool gains;               /* some loop is expected to be faster than the source's */
    const char *obstacle;     /* what kept a nest from gaining that a smaller region may not have */
    firth_overlaps *overlaps; /* NULL for layers */
    bool has_unblocked;       /* a product that was blocked by hand */
} firth_outcome;

/* FIRTH_UNSUPPORTED if the code rests on something that cannot be tested on entry. */
firth_status firth_optimise_loops(firth_code *c, const firth_goal *goal, firth_outcome *outcome,
                                  firth_error *error);

/* The same for code that is layers of products and maps, whose small loops are not unrolled. If it
 * gains nothing, the code is of no further use. */
firth_status firth_optimise_layers(firth_code *c, const firth_goal *goal, firth_outcome *outcome,
                                   firth_error *error);

/* Likewise for code that holds a product that is blocked by hand. */
firth_status firth_optimise_blocks(firth_code *c, const firth_goal *goal, firth_outcome *outcome,
                                   firth_error *error);

/* Only adds the checks that the code needs to run as it is written. */
firth_status firth_keep_loops(firth_code *c, const firth_goal *goal, firth_outcome *outcome,
                              firth_error *error);

/* Takes unsigned and narrow index arithmetic not to wrap, where the checks can test that. */
firth_status firth_straighten_indices(firth_code *c, firth_error *error);

/* The name of the indices of the loops that fire a network's processes. Its address counts. */
extern const char firth_firing[];

/* For a network's code, which runs on one thread and has no tests on entry. Its arrays never
 * overlap. If it `is_stateless`, its firings depend on each other only through reductions. */
firth_status firth_optimise_firings(firth_code *c, const firth_goal *goal, bool is_stateless,
                                    firth_error *error);

#endif
