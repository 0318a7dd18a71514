/* A box is a perfect nest of loops from 0 whose trips are independent. A map (ir/program.h) is a
 * box that defines a whole array. */
#ifndef FIRTH_MAPS_BOX_H
#define FIRTH_MAPS_BOX_H

#include "ir/walk.h"

typedef struct firth_box {
    firth_block loops; /* outermost first; their own bodies do not count */
    firth_block body;
    firth_location location;
} firth_box;

static inline bool firth_is_box(const firth_step *step) {
    return step->kind == FIRTH_STEP_FOR && step->style.is_independent;
}

static inline firth_node *firth_index_of(firth_code *c, const firth_step *loop) {
    return firth_value_of(c, loop->variable);
}

/* A loop or branch that stays in the plan, around kernels. */
bool firth_is_plan_control(const firth_step *step);

firth_box firth_open_box(firth_code *c, firth_step *step);
/* The same for any perfect nest of loops from 0 whose counts it does not change. They are copies.
 */
firth_box firth_open_nest(firth_code *c, firth_step *step);

void firth_add_box(firth_code *c, firth_block *block, firth_box box);

/* Adds a loop inside the box's others, and returns its index. */
firth_node *firth_extend_box(firth_code *c, firth_box *box, const char *index, firth_node *count);

bool firth_holds_box(firth_block block);

/* The step that ends the body, if it stores an element. */
firth_step *firth_store_of(firth_box box);

/* Does the box store each element of its array, at subscripts that are its indices? */
bool firth_fills_array(firth_code *c, firth_box box);

/* A copy of the body with scalars and inner loops of its own, and what else `r` replaces. */
firth_block firth_instantiate_body(firth_rewriter *r, firth_block body);

/* Makes `r` put the digits of `position` in place of the loops' indices. */
void firth_replace_indices(firth_rewriter *r, firth_block loops, firth_node *position);
firth_node *firth_trips_of(firth_code *c, firth_block loops);

firth_node *firth_position_in(firth_code *c, firth_block loops); /* of a trip among all */

/* Guesses, for cost models. */
double firth_typical_count(firth_block loops);
double firth_typical_length(const firth_variable *array);

/* How far an element typically moves along a loop; -1 if that is irregular. */
int64_t firth_typical_stride(firth_code *c, const firth_node *element, firth_variable *index);

/* Sorts the loops that move the element regularly, longest stride first. The others stay. */
void firth_sort_by_stride(firth_code *c, firth_block loops, const firth_node *element);

/* The distinct elements that a block reads. */
firth_nodes firth_elements_read(firth_code *c, firth_block block);

/* Does it divide anything that depends on these indices? */
bool firth_divides_by_any(firth_code *c, firth_node *node, firth_variables indices);

firth_variables firth_indices_of(firth_code *c, firth_block loops);

/* The scalars that the block sets, and may read before it has set them. */
firth_variables firth_carried_scalars(firth_code *c, firth_block block);

/* Settles the quotients and comparisons that the ranges of the loops around them decide. */
firth_block firth_apply_ranges(firth_code *c, firth_block block);

/* The same, and then puts the values of the box's scalars in place of their names. */
firth_block firth_simplify_box(firth_code *c, firth_block box);

/* Is that sure, inside the loops? */
bool firth_is_non_negative(firth_code *c, firth_block loops, firth_node *value);

/* The least (`sign` -1) or greatest (1) value over the loops, or NULL if that is not plain. */
firth_node *firth_extreme_over(firth_code *c, firth_block loops, firth_node *value, int sign);

#endif
