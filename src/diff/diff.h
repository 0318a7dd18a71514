/* What the passes that differentiate share. derivative.c has their order. */
#ifndef FIRTH_DIFF_DIFF_H
#define FIRTH_DIFF_DIFF_H

#include "diff/derivative.h"
#include "ir/walk.h"

typedef struct firth_diff {
    firth_program *program;
    firth_code *code;
    firth_variables inputs, results; /* that the derivative is for, and of */
    firth_map active;                /* the variables on a way from those to these */
    firth_map masked;                /* those that only reach a result if a choice takes them */
    firth_map varies;                /* remembered for each node */
    firth_notes *notes;
    firth_error *error;
} firth_diff;

/* activity.c. It fails where a derivative would be lost. */
firth_status firth_find_activity(firth_diff *d);

static inline bool firth_is_active(const firth_diff *d, const firth_variable *variable) {
    return firth_get(&d->active, variable);
}

/* As a bare pointer may. */
static inline bool firth_lacks_length(const firth_variable *array) {
    return firth_is_constant(array->extents[0], FIRTH_UNKNOWN_EXTENT);
}

bool firth_has_slope(firth_diff *d, firth_node *node); /* does an active variable move it? */
bool firth_changes_active(const firth_diff *d, firth_block block);

/* partials.c */

/* Gives the values of a node and of its inputs, where its derivative is wanted. */
typedef struct firth_primal {
    firth_code *code;
    firth_node *(*get)(void *data, firth_node *node);
    void *data;
    bool is_forward;
} firth_primal;

/* A derivative that counts only where `mask` holds. It is zero without a value. */
typedef struct firth_share {
    firth_node *value, *mask;
} firth_share;

bool firth_passes_slope(const firth_node *node, int input);

/* The share times the node's slope for that input. It keeps its type. */
firth_share firth_times_slope(const firth_primal *p, firth_node *node, int input,
                              firth_share share);
firth_share firth_add_shares(firth_code *c, firth_share a, firth_share b);
firth_node *firth_unmask(firth_code *c, firth_share share);

/* The product, but 0 where that is a NaN and its factor is 0. */
firth_node *firth_mend_product(firth_code *c, firth_node *factor, firth_node *product);

/* rules.c. `rule` may be NULL, and `mode` is "vjp" or "jvp". */
firth_status firth_check_rule(firth_diff *d, const firth_step *call,
                              const struct firth_external *rule, const char *mode);

/* tangent.c. `tangents` holds those of the caller's arrays, and gets the others. Each that the new
 * steps name goes in `is_tangent`. */
firth_status firth_prepare_for_tangents(firth_diff *d);
firth_status firth_add_tangents(firth_diff *d, firth_map *tangents, firth_map *is_tangent);

/* reverse.c. A result has a number or an address in `seeds`, and an input an array to declare and
 * fill in `gradients`. An array that is both has one for both in `adjoints` instead. */
firth_status firth_add_adjoints(firth_diff *d, const firth_map *seeds, firth_map *adjoints,
                                const firth_map *gradients, int64_t tape_budget);

/* Passes over blocks. `derivatives` holds the variables that a rewrite has added. */

firth_block firth_tidy(firth_code *c, firth_block block, const firth_map *derivatives);

/* A nest that fills such an array anew gets an array of its own, and so becomes a map. */
firth_block firth_separate_versions(firth_code *c, firth_block block, const firth_map *derivatives);

/* Keeps faults, and what the `live` variables need; without any, calls and the caller's arrays. */
firth_block firth_drop_dead(firth_code *c, firth_block block, const firth_variables *live);

/* Gives a scalar to each costly function in the block's own steps, so that its slope can use it. */
firth_block firth_name_costly_values(firth_diff *d, firth_block block);

/* swaps.c */

/* The steps, and then swaps that give each of the code's arguments its own storage again. */
firth_block firth_with_swaps_undone(firth_code *c, firth_block source);

/* steps.c: small pieces of code. */

firth_variable *firth_new_twin(firth_code *c, const char *prefix, const firth_variable *model);
firth_node *firth_zero_like(firth_code *c, const firth_node *node);
void firth_add_to(firth_code *c, firth_block *block, firth_node *target, firth_node *amount,
                  firth_location location);

/* Adds loops over the extents, leaves their indices in `at`, and returns the innermost body. */
firth_block *firth_add_loops(firth_code *c, firth_block *block, int rank,
                             firth_node *const *extents, firth_node **at, firth_location location);

/* The same over an array, which it declares. */
firth_block *firth_add_map(firth_code *c, firth_block *block, firth_variable *array,
                           firth_node **at, firth_location location);
firth_node *firth_add_total(firth_code *c, firth_block *block, firth_type type); /* a scalar at 0 */

void firth_add_fill(firth_code *c, firth_block *block, firth_variable *array, firth_node *value,
                    firth_location location);
void firth_add_copy(firth_code *c, firth_block *block, firth_variable *to, firth_variable *from,
                    firth_location location);

/* Declares the array, and fills it from an address, with a number, or else with zeros. */
void firth_add_start(firth_code *c, firth_block *block, firth_variable *array, firth_node *source,
                     firth_location location);

/* An i64 scalar that is never negative. It is set to `value` unless that is NULL. */
firth_node *firth_new_count(firth_code *c, firth_block *block, const char *name, firth_node *value,
                            int64_t typical);

/* A copy of the steps with indices of their own, and their own of the scalars in `own`. */
firth_block firth_copy_apart(firth_rewriter *r, firth_block steps, firth_variables own);

firth_map firth_mentions_of(firth_code *c, firth_block block);

#endif
