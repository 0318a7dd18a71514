/* When each temporary array holds something, and so which arrays may share memory. */
#ifndef FIRTH_PLAN_LIVES_H
#define FIRTH_PLAN_LIVES_H

#include "plan/plan.h"

/* Steps are counted in order, from 1. */
typedef struct firth_life {
    firth_variable *array;
    int first, last;
    firth_step *launch; /* whose threads each have their own, or NULL */
    int last_use;       /* 0 if there is none */
    int carried_until;  /* the end of the outermost loop around it that does not declare it */
    FIRTH_LIST(struct firth_task_uses) in_tasks;
} firth_life;

typedef FIRTH_LIST(firth_life *) firth_lives;

/* Of the temporaries that are not in the plan's arena yet, in order of first use. Returns a copy of
 * the code's body in which each launch has its own names for the arrays that it declares. */
firth_block firth_find_lives(const firth_plan *plan, firth_lives *lives);

/* May the two hold something at the same time, whichever threads run the tasks? */
bool firth_lives_meet(const firth_life *a, const firth_life *b);

/* One life that meets whatever any of these does. It has no array. */
firth_life *firth_join_lives(firth_arena *arena, firth_lives lives);

#endif
