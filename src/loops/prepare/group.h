/* A group is one loop nest, or a few that fuse, that is scheduled as a whole. */
#ifndef FIRTH_LOOPS_PREPARE_GROUP_H
#define FIRTH_LOOPS_PREPARE_GROUP_H

#include "loops/loops.h"
#include "poly/footprint.h"
#include "poly/nest.h"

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

#endif
