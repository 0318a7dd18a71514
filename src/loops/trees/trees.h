/* Schedule trees as users read and write them (docs/schedules.md). */
#ifndef FIRTH_LOOPS_TREES_TREES_H
#define FIRTH_LOOPS_TREES_TREES_H

#include "loops/schedule/schedule.h"
#include "loops/trees/notation.h"
#include "steer/steering.h"

/* Does anything need the kernel's trees? */
bool firth_wants_tree(const firth_steering *s, const firth_steered *kernel);

/* Firth's own tree for the whole part. NULL stands for the source's order. */
const firth_yaml *firth_write_tree(const firth_notation *n, const firth_part *whole,
                                   const firth_tree *tree);

/* Fills in what a survey lists for a kernel that has this tree. `remark` may be NULL. */
void firth_describe_kernel(const firth_notation *n, const firth_part *whole, const firth_yaml *tree,
                           const char *remark, firth_topic *topic);

/* Is the user's tree `own` again? Its domain may be spelt in any way. */
bool firth_is_own_tree(const firth_notation *n, const firth_yaml *own, const firth_yaml *text);

/* A user's tree, which has been found to run each instance once and in an order that is right. */
typedef struct firth_given_tree {
    bool fits; /* its domain is the kernel's, even if the rest is refused */
    firth_tree *tree;
    firth_variables *declared; /* the private arrays that none of its bands declares */
    isl_set *assumed;          /* the parameters for which that holds */
    firth_nodes limits;        /* tests that keep its bounds within 64 bits */
    firth_location location, context_location;
    FIRTH_LIST(struct firth_marked) marked; /* the bands whose loops are still to be checked */
    firth_setting_list box_choices;         /* from the mark that takes a whole box */
} firth_given_tree;

/* `box_mark` is NULL, or the only engine that a box has. It takes the whole box, and then the tree
 * is a leaf without code. */
firth_status firth_read_tree(const firth_notation *n, const firth_part *whole,
                             const firth_yaml *text, const char *box_mark, firth_given_tree *given,
                             firth_error *error);

/* Fails if isl gives up, or if its loops cannot have the styles that were asked for. */
firth_status firth_generate_given(const firth_part *whole, const firth_given_tree *given,
                                  firth_block *loops, firth_error *error);

#endif
