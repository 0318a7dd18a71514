/* Reading and rewriting whole blocks of code. */
#ifndef FIRTH_IR_WALK_H
#define FIRTH_IR_WALK_H

#include "ir/expression.h"

/* Every step of the block, at any depth, each before those inside it. */
firth_block firth_all_steps(firth_code *c, firth_block block);

/* The Loads and Addresses that the step itself evaluates, without the element that it assigns. */
firth_nodes firth_step_reads(firth_code *c, const firth_step *step);

/* The same for an array's extents, axis by axis. */
firth_nodes firth_extent_reads(firth_code *c, const firth_variable *array);

/* The variables that a block may change, its loops' indices included. */
firth_variables firth_changed_in(firth_code *c, firth_block block);

/* The variables that a block reads or changes, in order of appearance. */
firth_variables firth_named_in(firth_code *c, firth_block block);

/* Adds `amount` to a variable's tally for each step that reads it, and each that assigns it.
 * Extents count too, unlike in firth_mentions_in, so no pass thinks that it has seen every use. */
void firth_count_mentions(firth_code *c, firth_block block, firth_map *tallies, int amount);
int firth_mentions_in(firth_code *c, firth_block block, const firth_variable *variable);
bool firth_assigns(firth_block block, const firth_variable *variable);

/* The arrays that a block declares. */
firth_variables firth_declared_in(firth_code *c, firth_block block);

/* Joins the rings of the arrays that the block swaps. */
void firth_join_rings(firth_code *c, firth_block block);
bool firth_has_step(firth_block block, firth_step_kind kind);

static inline bool firth_has_loop(firth_block block) {
    return firth_has_step(block, FIRTH_STEP_FOR) || firth_has_step(block, FIRTH_STEP_WHILE);
}

/* A copy of the step with its own expressions rewritten. Its blocks are shared. */
firth_step *firth_rewrite_step(firth_rewriter *r, const firth_step *step);

/* A deep copy. Branches that have become constant are resolved. */
firth_block firth_rewrite_block(firth_rewriter *r, firth_block block);

/* Rewrites the code's body, and the extents of its arguments and of the arrays that it declares. */
void firth_rewrite_code(firth_rewriter *r);

firth_block firth_substitute_block(firth_code *c, firth_block block, firth_variable *scalar,
                                   firth_node *value);

/* A rewriter that gives each element one flat subscript, except in the arrays of `kept`. */
firth_rewriter firth_new_flattener(firth_code *c, const firth_variables *kept);
firth_node *firth_flat_element(firth_code *c, firth_variable *array, firth_node *position);

/* How many threads there may be, and how many `work` cycles are worth. */
firth_node *firth_most_threads(firth_code *c);
firth_node *firth_threads_worth(firth_code *c, firth_node *work);

/* Makes the rewriter give new names to these variables. */
void firth_rename_all(firth_rewriter *r, firth_variables variables);

/* The steps around a place in the code, innermost first. */
typedef struct firth_scope {
    const struct firth_scope *outer;
    const firth_step *step;
    bool in_other; /* rather than in its body */
} firth_scope;

const firth_scope *firth_enter(firth_code *c, const firth_scope *outer, const firth_step *step,
                               bool in_other);

#endif
