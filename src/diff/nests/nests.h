/* Reshaping parallel nests, before and after the rewrite. */
#ifndef FIRTH_DIFF_NESTS_NESTS_H
#define FIRTH_DIFF_NESTS_NESTS_H

#include "diff/access.h"
#include "poly/poly.h"

/* A *path* is the loops and branches around a body, outermost first. Their own blocks do not count.
 */
firth_block firth_loops_of(firth_code *c, firth_block path);
firth_block firth_wrap(firth_code *c, firth_block path, firth_block body);

/* Does a loop hold another beside other steps, and so have that one's results to keep? */
bool firth_is_tangled(firth_step *step);

/* Does it hold a loop, and store elements, or will it once those results are kept? */
bool firth_is_storing_nest(firth_code *c, firth_step *step);

/* A variable with an axis more for each loop of a path. Its own `rank` axes start at `first`. */
typedef struct firth_expansion {
    firth_variable *array;
    firth_node *at[FIRTH_MAX_RANK];
    int first, rank;
} firth_expansion;

/* False if there would be too many axes, or a loop has no bound but in `changed` variables. */
bool firth_expand(firth_code *c, firth_block path, const firth_variable *model,
                  firth_variables changed, firth_expansion *e);

/* distribute.c. The loop's trips must commute. False if nothing was added. */
bool firth_distribute_loop(firth_code *c, firth_step *loop, const firth_map *mentions,
                           firth_block *out);
firth_block firth_distribute_sharers(firth_diff *d, firth_block block, const firth_map *mentions);

/* rows.c. The addresses of these names mark the loops over blocks, and over a block's rows. */
extern const char firth_block_index[], firth_row_index[];
void firth_block_rows(firth_diff *d, firth_poly *poly);

static inline bool firth_is_block_loop(const firth_step *step) {
    return step->kind == FIRTH_STEP_FOR && step->variable->name == firth_block_index;
}

/* One sum of a nest, with just the steps that it needs, which end with or hold `sum`. */
typedef struct firth_scatter {
    firth_block body;
    firth_step *sum;
} firth_scatter;

typedef FIRTH_LIST(firth_scatter) firth_scatters;

/* What the step adds to its target, or NULL. */
firth_node *firth_term_of(firth_code *c, const firth_step *step);

/* The block with `steps`, which may be none, in place of one step at any depth. */
firth_block firth_replace_step(firth_code *c, firth_block block, const firth_step *old,
                               firth_block steps);

/* gather.c: adds nests that do what this one does, but whose trips add to elements of their own
 * where they can. `is_outermost` if no loop is around it. */
void firth_gather_scatters(firth_code *c, firth_step *nest, const firth_map *mentions,
                           bool is_outermost, firth_block *out);

/* stencil.c: takes out the sums that are shifts of each other, and adds gathers for them. */
void firth_gather_stencils(firth_code *c, firth_block path, firth_scatters *scatters,
                           firth_variables own, firth_block *out);

/* Such a sum in a box. */
typedef struct firth_sum_nest {
    firth_block moving,
        still;        /* the loops that move the target, longest stride first, and others */
    firth_block body; /* inside the path's branches */
    firth_step *sum;
    firth_variables own;
} firth_sum_nest;

/* Adds a map of what each trip of the moving loops adds, and gives its element for such a trip. */
firth_node *firth_add_partial_sums(firth_code *c, const firth_sum_nest *n, firth_block *out);

/* windows.c: false, with nothing added, if the subscripts are not of its form. */
bool firth_gather_windows(firth_code *c, const firth_sum_nest *n, firth_block *out);

/* Where a tape has given a map a second store, adds a map for each. */
bool firth_separate_maps(firth_code *c, firth_step *nest, const firth_map *mentions,
                         firth_block *out);

/* transpose.c: adds the nest, as maps where it can. */
void firth_add_as_maps(firth_code *c, firth_block path, firth_scatter scatter, firth_variables own,
                       bool is_outermost, firth_block *out);

#endif
