/* The values that the counter of a loop with a break may take. */
#ifndef FIRTH_POLY_COUNTERS_H
#define FIRTH_POLY_COUNTERS_H

#include "ir/code.h"

/* A copy that is only for finding footprints. Where a While tests a counter that moves one way, its
 * steps are inside a For over all that the test lets through. */
firth_block firth_bound_counters(firth_code *c, firth_block block);

#endif
