/* The static schedule. Where a stretch of steps holds independent chains, it becomes a
 * FIRTH_STEP_STREAMS, in loops and branches too. */
#ifndef FIRTH_PLAN_STREAMS_H
#define FIRTH_PLAN_STREAMS_H

#include "ir/code.h"

typedef struct firth_stream_goal {
    int most;           /* streams, used wherever there is independence; 0 goes by durations */
    bool repeats_loops; /* as in plan/order.h */
    bool may_overlap;   /* the caller's arrays, so tasks in turn must keep the source's order */
} firth_stream_goal;

/* Needs each kernel as a call or a group, with its `nest`. Adds a note for each that gets a stream,
 * and returns the steps that it has made. */
firth_block firth_schedule_streams(firth_code *c, firth_stream_goal goal);

#endif
