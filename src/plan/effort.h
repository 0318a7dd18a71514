/* How hard the C compiler should work on a function. */
#ifndef FIRTH_PLAN_EFFORT_H
#define FIRTH_PLAN_EFFORT_H

#include "ir/code.h"

enum { FIRTH_LONGEST_OPTIMISED_GLUE = 400 }; /* in pointers and arguments */

typedef enum firth_effort {
    FIRTH_USUAL_EFFORT,
    FIRTH_MAY_VECTORISE,   /* it has no vectors, so the C compiler may as well try */
    FIRTH_LEAST_EFFORT,    /* it is long, and only places arrays and makes calls */
    FIRTH_LEAVE_CONSTANTS, /* it has too many to hoist out of its loops */
} firth_effort;

/* For a body whose loops for threads, groups and tasks have become calls. */
firth_effort firth_effort_for(firth_code *c, firth_block body);

#endif
