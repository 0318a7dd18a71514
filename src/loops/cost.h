/* The cost model, in rough cycles. It only has to rank choices, and to tell small work from large.
 */
#ifndef FIRTH_LOOPS_COST_H
#define FIRTH_LOOPS_COST_H

#include "loops/lanes.h"

typedef enum firth_stride {
    FIRTH_STILL,
    FIRTH_UNIT,  /* 1 or -1 */
    FIRTH_SHORT, /* a small constant, as between the fields of structs */
    FIRTH_LONG,
    FIRTH_IRREGULAR,
} firth_stride;

firth_stride firth_classify(const firth_node *stride);

/* How an element moves along one loop. */
firth_stride firth_stride_along(firth_code *c, const firth_node *element, firth_variable *index);

/* Is the element at unit stride but for a clamp or a wrap at the loop's ends? */
bool firth_is_nearly_unit(const firth_lanes *lanes, const firth_node *element);

/* The elements of arrays that a step and those inside it read or write. */
firth_nodes firth_elements_of(firth_code *c, firth_step *step);

/* Of one run of the step; with `lanes`, of one lane's share of it. Inner loops take their typical
 * number of trips. */
double firth_cost(firth_code *c, const firth_lanes *lanes, firth_step *step);
double firth_block_cost(firth_code *c, const firth_lanes *lanes, firth_block block);

double firth_typical_trips(firth_code *c, const firth_step *loop);

#endif
