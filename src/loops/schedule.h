/* Schedule trees: the order in which a part's instances run. */
#ifndef FIRTH_LOOPS_SCHEDULE_H
#define FIRTH_LOOPS_SCHEDULE_H

#include "loops/choose.h"

typedef enum firth_tree_kind { FIRTH_LEAF, FIRTH_SEQUENCE, FIRTH_BAND } firth_tree_kind;

typedef struct firth_tree firth_tree;
struct firth_tree {
    firth_tree_kind kind;
    FIRTH_LIST(firth_tree *) children; /* a band has one */

    /* A band runs its instances by increasing position, which is affine in their indices. */
    firth_node *position;
    const firth_step *loop; /* the source's, for its name and location */
    firth_style style;
    int tile;                 /* the length of a full tile, to be isolated, or 0 */
    firth_variables declared; /* arrays that each trip has its own of */

    /* A leaf runs `code` for each value of `indices` in the parameter set `where`. */
    firth_variables indices;
    isl_set *where;
    firth_block code;
    const firth_statement *statement; /* NULL if the code is the contraction engine's */
    bool in_threads, in_vector;
};

firth_tree *firth_schedule(const firth_part *part);

/* Puts one loop around the part, and schedules what is inside it. */
firth_tree *firth_place_loop(const firth_part *part, firth_choice choice);

firth_tree *firth_new_tree(const firth_part *part, firth_tree_kind kind);
firth_tree *firth_new_band(const firth_part *part, int depth, firth_node *position,
                           firth_style style, firth_tree *child);

/* A leaf that runs `code` once for each trip of the placed loops. */
firth_tree *firth_new_leaf(const firth_part *part, firth_block code);

/* Each of these gives the whole schedule of a part that it suits, and otherwise NULL. */
firth_tree *firth_schedule_contraction(const firth_part *part);
firth_tree *firth_schedule_pivot(const firth_part *part);
firth_tree *firth_schedule_wavefront(const firth_part *part);
firth_tree *firth_schedule_tiles(const firth_part *part, int innermost);

/* The loops of a tree, from isl. `context` is what is known of the parameters, or NULL. */
firth_block firth_generate(firth_poly *p, const firth_tree *tree, __isl_keep isl_set *context,
                           firth_text *shown);

#endif
