/* Which values of a loop's body differ from trip to trip, and so from lane to lane. */
#ifndef FIRTH_LOOPS_LANES_H
#define FIRTH_LOOPS_LANES_H

#include "ir/walk.h"
#include "loops/loops.h"

typedef struct firth_lanes {
    firth_code *code;
    const firth_goal *goal;
    firth_variable *index;
    firth_variables varying; /* the index, scalars, and arrays that each trip has its own of */
    int count;               /* in a vector; 0 if the body cannot run in vectors */
    firth_variable *inner;   /* for costs: the index of a loop that the body runs in, or NULL */
    firth_type mask;         /* a signed type as wide as the widest varying value */
} firth_lanes;

/* `own` are variables that are known to vary. */
firth_lanes firth_find_lanes(firth_code *c, const firth_goal *goal, firth_variable *index,
                             firth_block body, firth_variables own);

bool firth_varies(const firth_lanes *lanes, firth_node *node);

/* The distance between the elements of neighbouring lanes, or NULL if it is irregular. */
firth_node *firth_lane_stride(const firth_lanes *lanes, const firth_node *element);

/* An integer as an i64 that gains a constant `slope` from lane to lane, or NULL. */
firth_node *firth_as_ramp(const firth_lanes *lanes, firth_node *integer, int64_t *slope);

/* For a comparison of indices: left - right, if that is a ramp of slope 1 or -1. Else NULL. */
firth_node *firth_ramp_comparison(const firth_lanes *lanes, firth_node *node, int64_t *slope);

/* Is it cheaper to repeat for each lane of a subscript than to take out of a vector? */
bool firth_is_address_arithmetic(const firth_node *node);

/* Has the prelude a vector form of this call of libm, that the goal allows? */
bool firth_has_vector_form(const firth_goal *goal, const firth_node *call);

/* The scalars that a block changes, but for the indices of its loops. */
firth_variables firth_scalars_set_in(firth_code *c, firth_block block);

/* The scalars that a block only ever accumulates into, each with one of its assignments. */
firth_block firth_find_accumulators(firth_code *c, firth_block block);

#endif
