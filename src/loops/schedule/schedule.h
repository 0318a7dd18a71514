/* Schedule trees: the order in which a part's instances run. */
#ifndef FIRTH_LOOPS_SCHEDULE_SCHEDULE_H
#define FIRTH_LOOPS_SCHEDULE_SCHEDULE_H

#include "loops/schedule/choose.h"

enum { FIRTH_MOST_COUNTERS = 16 };

typedef enum firth_tree_kind { FIRTH_LEAF, FIRTH_SEQUENCE, FIRTH_BAND } firth_tree_kind;

typedef struct firth_tree firth_tree;
struct firth_tree {
    firth_tree_kind kind;
    firth_part part;                   /* that it runs */
    FIRTH_LIST(firth_tree *) children; /* a band has one */

    /* A band runs its instances by increasing position, which is affine in their indices. */
    firth_node *position;
    const firth_step *loop; /* the source's, for its name and location */
    firth_style style;
    int tile;                 /* the length of a full tile, to be isolated, or 0 */
    firth_variables declared; /* arrays that each trip has its own of */

    /* For a band that a user gave. */
    bool is_given;
    bool is_counted; /* its position is a new index, which the sets of its leaves tie to theirs */
    enum isl_ast_loop_type loop_type, isolated_type; /* by default, Firth chooses */
    isl_set *isolated;                               /* isl's option, or NULL */
    firth_block *loops; /* gets those that are generated, unless NULL */

    /* A leaf runs `code` for each value of `indices` in the parameter set `where`. */
    firth_variables indices;
    isl_set *where;
    firth_block code;
    const firth_statement *statement; /* NULL if the code is an engine's */
    const char *engine;               /* and then its mark, "product" or "wavefront" */
    bool in_threads, in_vector;
};

firth_tree *firth_schedule(const firth_part *part);

/* The open loops in the source's order, each with what is known of its trips. */
firth_tree *firth_schedule_as_written(const firth_part *part);

/* By the engine of that mark, or NULL if the part does not suit it. */
firth_tree *firth_schedule_by_engine(const firth_part *part, const char *engine);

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
firth_block firth_generate(firth_poly *p, const firth_tree *tree, __isl_keep isl_set *context);

enum isl_ast_loop_type firth_loop_type(const firth_tree *band);

/* isl's option that isolates the full tiles, for the band outside the last of these positions. */
__isl_give isl_set *firth_full_tiles(__isl_take isl_set *points, int tile);

#endif
