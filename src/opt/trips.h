/* How often a loop's test holds. */
#ifndef FIRTH_OPT_TRIPS_H
#define FIRTH_OPT_TRIPS_H

#include "opt/trend.h"

/* The test holds end - begin times, or never if that is negative. A counter with a step of 1
 * starts at `begin`, and one with a step of -1 at its negation. */
typedef struct firth_trips {
    firth_node *begin, *end;
    const firth_node *confined; /* a Phi of a type that wraps, proved not to; or NULL */
} firth_trips;

/* False unless the loop is counted. */
bool firth_count_trips(firth_motion *m, firth_trips *trips);

#endif
