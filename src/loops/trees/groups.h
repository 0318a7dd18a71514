/* Where a file of schedules meets the groups of loops/groups.h. */
#ifndef FIRTH_LOOPS_TREES_GROUPS_H
#define FIRTH_LOOPS_TREES_GROUPS_H

#include "loops/guards/guards.h"
#include "loops/trees/trees.h"

/* Names each loop of a block, so that the names do not depend on which become kernels. For the
 * code of a statement, `outer` is the kernel that it is in. NULL if the code is not steered. */
const firth_map *firth_name_loops(firth_code *c, firth_block block, const firth_steered *outer,
                                  const firth_statement *statement);

/* A group, from when it is first tried. */
typedef struct firth_steered_group {
    firth_code *code;
    firth_steered *kernel, *outer; /* the first is NULL if the code is not steered */
    bool is_listed_anyway;         /* even if it gains nothing */
    bool gives_way;                /* it has no entry, and would swallow a loop that has */
    int notes, questions;          /* how many there were before Firth made its own tree */
    firth_notation notation;
    const firth_yaml *text; /* of the tree that is to run */
    firth_given_tree given; /* without a tree, unless the entry's differs from Firth's own */
} firth_steered_group;

firth_steered_group firth_begin_group(firth_code *c, const firth_map *names,
                                      const firth_scope *scope, firth_block source);

/* To be called before Firth makes its own tree. */
void firth_mark_group(firth_steered_group *g);

/* The tree that is to run, given Firth's own. NULL leaves the loops as they are written. */
firth_tree *firth_steer_group(firth_steered_group *g, const firth_part *whole, firth_tree *own);

/* Generates the loops, and requires what a user's tree assumes. `guards` may be NULL if not
 * steered. */
bool firth_generate_group(firth_steered_group *g, const firth_part *whole, const firth_tree *tree,
                          firth_guards *guards, const firth_scope *scope, firth_block *loops);

/* `obstacle` is why the group was not taken, or NULL. */
void firth_end_group(firth_steered_group *g, const char *obstacle);

#endif
