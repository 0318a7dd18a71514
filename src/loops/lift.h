/* A firing whose inner loops are in lanes spends much of its time on scalars: weights, fractions,
 * and copying each into all lanes. That work can be in lanes too, across firings. */
#ifndef FIRTH_LOOPS_LIFT_H
#define FIRTH_LOOPS_LIFT_H

#include "ir/walk.h"

/* The loops that run in turn on one strip of trips. */
typedef struct firth_lifting {
    firth_block steps;                    /* all that replaces the loop */
    firth_step *strips;                   /* the loop over strips, or NULL if there is only one */
    firth_step *gathers, *scalars, *rest; /* the first may be NULL */
} firth_lifting;

/* For a loop whose trips are independent, and where every element that is affine in its index and
 * those around it may be read. False if too little would move. */
bool firth_lift_scalars(firth_code *c, const firth_step *loop, const firth_map *mentions,
                        firth_lifting *lifting);

#endif
