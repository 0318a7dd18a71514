/* A group is one loop nest, or a few that fuse, that is scheduled as a whole. */
#ifndef FIRTH_LOOPS_GROUP_H
#define FIRTH_LOOPS_GROUP_H

#include "loops/loops.h"
#include "poly/footprint.h"
#include "poly/nest.h"

/* What has been settled on entry, for all groups of some code. */
typedef struct firth_guards {
    firth_poly *poly;
    firth_map tests;     /* that the checks already make */
    firth_map inspected; /* arrays, to the footprints that the checks measure */
    firth_block (*optimise)(struct firth_guards *guards, firth_block inspection);
    void *data;
    bool is_thrifty;     /* no inspection may cost what the loops would gain */
    bool is_second_look; /* the checks being added seldom run */
} firth_guards;

typedef struct firth_group {
    firth_poly *poly;
    firth_code *code;
    const firth_scope *scope;
    firth_block block;
    firth_map mentions;   /* in the whole code, of the variables that the block names */
    firth_nodes tests;    /* that its rewriting relies on */
    firth_nodes premises; /* more such tests, which sizes that are picked blindly need not pass */
    bool has_copies;      /* of the caller's arrays */
    bool is_unblocked;
} firth_group;

/* Makes the rewrites below. `mentions` counts those of the whole code. */
firth_group firth_prepare_group(firth_poly *p, const firth_goal *goal, const firth_map *mentions,
                                const firth_scope *scope, firth_block block);

/* Joins loops over blocks with those over their points. True if it leaves no blocks. */
bool firth_unblock(firth_group *group, const firth_goal *goal);
bool firth_seems_blocked(firth_code *c);

/* Makes one loop of two that only count through rows together. */
void firth_collapse_rows(firth_group *group);

/* Fuses neighbouring loops that share data, and shrinks the temporaries between them to scalars. */
void firth_fuse(firth_group *group);

/* Gives each trip of a loop its own copy of a work array, where that makes the trips independent.
 */
void firth_privatise(firth_group *group);

/* The model of a block in the group, or NULL. The second notes what a model assumes. */
firth_nest *firth_model_within(firth_group *group, const firth_scope *scope, firth_block block);
void firth_rely_on(firth_group *group, const firth_nest *nest, const firth_scope *scope);

/* Keeps `mentions` up to date when some steps replace others. */
void firth_recount(firth_group *group, firth_block old, firth_block fresh);

/* Makes the checks return unless `test` holds. */
void firth_require(firth_guards *guards, firth_node *test);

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

/* A footprint whose bounds are variables. The second gives code that sets them, by running just the
 * index arithmetic of the whole code, or of its beginning. `reads` gets the arrays that it reads.
 * False if it would need any result. */
firth_footprint *firth_new_measurement(firth_code *c, firth_variable *array);
bool firth_slice_indices(firth_code *c, const firth_footprint *measured, bool only_begins,
                         firth_block *slice, firth_variables *reads);

/* Takes unsigned and narrow index arithmetic not to wrap, where the checks can test that. */
void firth_assume_no_wrap(firth_guards *guards);

/* Puts each loop whose bounds are wide data under a test that it has a trip. */
firth_block firth_skip_empty_ranges(firth_code *c, firth_block block);

/* Takes back the notes from `first` on, but for why loops are in order. */
void firth_retract_notes(firth_code *c, int first);

/* Adds the checks that any form of a region's code needs. */
firth_status firth_begin_region(firth_code *c, const firth_goal *goal, firth_guards *guards,
                                firth_outcome *outcome, firth_error *error);

/* The region's body, with a group of styled loops in place of each nest that gains. */
firth_block firth_schedule_groups(const firth_guards *guards, firth_block block);

/* Schedules the loops of a block for one thread, where arrays never overlap and nothing can be
 * tested on entry. False if none gains. */
bool firth_schedule_unguarded(firth_poly *p, const firth_goal *goal, const firth_map *mentions,
                              const firth_scope *scope, firth_block *block);

#endif
