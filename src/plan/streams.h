/* The static schedule. Where a stretch of steps holds independent chains, it becomes a
 * FIRTH_STEP_STREAMS, in loops and branches too. */
#ifndef FIRTH_PLAN_STREAMS_H
#define FIRTH_PLAN_STREAMS_H

#include "loops/loops.h"

typedef struct firth_stream_goal {
    int most;           /* streams, used wherever there is independence; 0 goes by durations */
    bool repeats_loops; /* as in plan/order.h */

    /* For a region of C, or NULL. Where its arrays overlap, the tasks run in the source's order. */
    firth_overlaps *overlaps;
} firth_stream_goal;

/* Needs each kernel as a call or a group, with its `nest`. Adds a note for each that gets a stream.
 * Returns a test, known on entry to a region of C, that some streams have enough work to pay. */
firth_node *firth_schedule_streams(firth_code *c, firth_stream_goal goal);

#endif
