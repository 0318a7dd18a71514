/* What steps do with their variables, as far as their text shows. Doubt gives the cautious answer.
 */
#ifndef FIRTH_DIFF_ACCESS_H
#define FIRTH_DIFF_ACCESS_H

#include "diff/diff.h"

firth_combiner firth_combiner_of(firth_code *c, firth_step *step);

/* Is it `s = s + a * b`, of two different elements? */
bool firth_adds_product(firth_code *c, firth_step *step);

/* The step at the bottom of a nest of loops that hold nothing else. */
firth_step *firth_heart_of(firth_step *step);

bool firth_stores_elements(firth_block block);

/* The scalars that the block may read before it has set them. */
firth_variables firth_exposed_in(firth_code *c, firth_block block);

/* One element that a block reads or writes. */
typedef struct firth_touch {
    firth_node *element;
    firth_block loops; /* of the block, around it */
    bool is_store;
} firth_touch;

typedef FIRTH_LIST(firth_touch) firth_touches;

/* Of every array, if `array` is NULL. */
firth_touches firth_touches_of(firth_code *c, firth_block block, const firth_variable *array);

/* A box of an array, in terms of what a block does not change. It may stick out of the array. */
typedef struct firth_window {
    firth_node *starts[FIRTH_MAX_RANK], *extents[FIRTH_MAX_RANK];
} firth_window;

firth_window firth_whole_window(firth_code *c, const firth_variable *array);
firth_window firth_window_in(firth_code *c, firth_block block, const firth_variable *array);

/* Does no element get these touches from two trips of the loop? */
bool firth_is_owned(firth_code *c, firth_step *loop, firth_touches touches);

/* Does the block do nothing with the variable but add to it? */
bool firth_only_accumulates(firth_code *c, firth_block block, const firth_variable *variable);

/* The scalars that each trip has to itself. `mentions` counts those of the whole code. */
firth_variables firth_private_scalars(firth_code *c, firth_step *loop, const firth_map *mentions);

/* May the trips run in any order, but for the rounding of sums? With `only`, as far as the
 * variables in it can tell. */
bool firth_trips_commute(firth_code *c, firth_step *loop, const firth_map *mentions,
                         const firth_map *only);

/* Do different trips read the same elements of an active array? */
bool firth_shares_active(const firth_diff *d, firth_step *loop);

/* The most that the value can be within the loops, if that names nothing in `changed`; or NULL. */
firth_node *firth_most_within(firth_code *c, firth_block loops, firth_node *value,
                              firth_variables changed);

/* The size, or 0 in place of a negative one. */
firth_node *firth_at_least_0(firth_code *c, firth_node *size);

#endif
