/* From a graph to statements, and the passes that keep statements in their plainest form. */
#ifndef FIRTH_OPT_NORMALISE_H
#define FIRTH_OPT_NORMALISE_H

#include "ir/code.h"

/* Gives each value its storage. The code is in the source's order, so it is right even if arrays
 * overlap. The graph must have no Call. */
firth_status firth_normalise(firth_arena *arena, const firth_graph *g, firth_code **code,
                             firth_error *error);

/* The same, but data may decide the sizes of local arrays, and externals may be called. */
firth_status firth_normalise_program(firth_arena *arena, const firth_graph *g, firth_code **code,
                                     firth_error *error);

/* Puts the values of temporaries in place of their names. `mentions` counts the mentions in the
 * whole code, and is kept up to date. With `arrays_are_distinct`, a store only affects its own
 * array, and cheap values are also repeated, so that their users can be scheduled apart. */
firth_block firth_forward(firth_code *c, firth_block block, firth_map *mentions,
                          bool arrays_are_distinct);

/* Lets a temporary that ends in a copy share the variable that it is copied to. */
firth_block firth_coalesce(firth_code *c, firth_block block, firth_map *mentions);

/* Turns each product that only feeds a sum into a fused multiply-add. */
firth_block firth_contract(firth_code *c, firth_block block);

/* Gives each accumulating assignment its combiner; floating ones only if they may be regrouped. */
firth_block firth_find_reductions(firth_code *c, firth_block block, bool regroup_floats);

/* Makes reductions of the floating maxima and minima whose treatment of NaN depends on order. */
firth_block firth_order_extremes(firth_code *c, firth_block block);

#endif
