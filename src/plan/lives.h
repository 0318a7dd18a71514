/* When each temporary array holds something, and so which arrays may share memory. */
#ifndef FIRTH_PLAN_LIVES_H
#define FIRTH_PLAN_LIVES_H

#include "plan/plan.h"

/* An array's uses among the tasks of one FIRTH_STEP_STREAMS. Both are as in firth_task's `after`.
 */
typedef struct firth_span {
    const firth_step *streams;
    int first[FIRTH_MOST_STREAMS]; /* what every use follows */
    int last[FIRTH_MOST_STREAMS];  /* the last use on each stream */
} firth_span;

/* Steps are counted in order, from 1. */
typedef struct firth_life {
    firth_variable *array;
    int first, last;
    firth_step *launch; /* whose threads each have their own, or NULL */
    int last_use;       /* 0 if there is none */
    int carried_until;  /* the end of the outermost loop around its first use that does not declare
                           it */
    FIRTH_LIST(firth_span) spans;
} firth_life;

typedef FIRTH_LIST(firth_life *) firth_lives;

/* Of the temporaries that are not in the plan's arena yet, in order of first use. Returns a copy of
 * the code's body in which each launch has its own names for the arrays that it declares. */
firth_block firth_find_lives(const firth_plan *plan, firth_lives *lives);

/* May the two hold something at the same time, whichever threads run the tasks? */
bool firth_lives_meet(const firth_life *a, const firth_life *b);

#endif
