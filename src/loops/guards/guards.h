/* The tests on entry: what a region's code takes for granted, added to its checks. */
#ifndef FIRTH_LOOPS_GUARDS_GUARDS_H
#define FIRTH_LOOPS_GUARDS_GUARDS_H

#include "loops/loops.h"
#include "poly/footprint.h"
#include "poly/nest.h"

/* What has been settled on entry, for all groups of some code. */
typedef struct firth_guards {
    firth_poly *poly;
    firth_map tests;     /* that the checks already make */
    firth_map inspected; /* arrays, to how the checks measure their footprints */
    firth_block (*optimise)(struct firth_guards *guards, firth_block inspection); /* or NULL */
    void *data;
    bool is_thrifty;              /* no inspection may cost what the loops would gain */
    bool is_second_look;          /* the checks being added seldom run */
    bool has_chained_inspections; /* one is only safe after another */
} firth_guards;

/* premises.c */

/* Guards for code whose checks are still empty, with an isl context of their own. */
firth_status firth_open_guards(firth_code *c, firth_guards *guards, firth_error *error);

/* Makes the checks return unless `test` holds. */
void firth_require(firth_guards *guards, firth_node *test);

/* Adds the checks that any form of the code needs, and gives its arrays sizes known on entry. */
firth_status firth_require_basics(firth_guards *guards, firth_error *error);

/* Puts each loop whose bounds are wide data under a test that it has a trip. */
firth_block firth_skip_empty_ranges(firth_code *c, firth_block block);

/* wrap.c */

/* Takes unsigned and narrow index arithmetic not to wrap, where the checks can test that. */
void firth_assume_no_wrap(firth_guards *guards);

/* overlap.c */

/* Does C let one object be reached through both types? */
bool firth_may_alias(firth_type a, firth_type b);

/* Of the caller's arrays as they are on entry, whichever of its ring each has become by then. */
firth_footprints firth_footprints_on_entry(firth_poly *p, const firth_scope *scope,
                                           firth_block block);

/* Requires that the arrays that `block` writes overlap none that it uses. With a model, an array
 * may still be the same as another where that is harmless. Returns why not, or NULL. */
const char *firth_require_apart(firth_guards *guards, const firth_scope *scope, firth_block block,
                                firth_nest *nest);

firth_overlaps *firth_start_overlaps(firth_poly *p, firth_block source);

/* Requires that the code writes nothing in the footprint. Returns why not, or NULL. */
const char *firth_require_unwritten(firth_guards *guards, const firth_footprint *footprint);

/* The footprint that the checks measure by running that code, or NULL if they cannot. */
const firth_footprint *firth_inspect(firth_guards *guards, firth_variable *array);

/* Guards for checks that run only after another test has failed, so that nothing of them lasts. */
firth_guards firth_second_look(const firth_guards *guards);

/* inspect.c */

/* A footprint whose bounds are variables. The second gives code that sets them, by running just the
 * index arithmetic of the whole code, or of its beginning. `reads` gets the arrays that it reads.
 * False if it would need any result. */
firth_footprint *firth_new_measurement(firth_code *c, firth_variable *array);
bool firth_slice_indices(firth_code *c, const firth_footprint *measured, bool only_begins,
                         firth_block *slice, firth_variables *reads);

#endif
