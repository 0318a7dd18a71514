/* What the parts of the reader of trees share.
 *
 * A tree is followed from its root, with the part of the kernel that reaches each node. A member of
 * a band that is one of the source's indices places that loop, as Firth's own scheduler would. Any
 * other gets a counter: a new index that is a parameter of all that is below it. */
#ifndef FIRTH_LOOPS_TREES_READING_H
#define FIRTH_LOOPS_TREES_READING_H

#include "loops/trees/trees.h"

typedef struct firth_reading {
    const firth_notation *n;
    firth_poly *poly;
    firth_code *code;
    const char *box_mark;
    firth_given_tree *given;
    firth_location latest; /* of the node that isl was last busy with */
    firth_error *error;
} firth_reading;

#define FIRTH_REFUSE_TREE(r, node, ...)                                                            \
    firth_fail((r)->error, (node)->location, FIRTH_BAD_INPUT, __VA_ARGS__)

typedef struct firth_branch {
    firth_part part;
    firth_variables times; /* the index or the counter of each member above */
    int counters;
    int copies;             /* that the jams above make, together */
    bool is_jammed, is_cut; /* under a jam without lanes; under any band or sequence */
    firth_variables parted; /* private variables whose trips the nodes above have cut up */
    FIRTH_LIST(firth_variables *) declarations; /* where an array that is made here is declared */
} firth_branch;

/* When each instance runs, within a band or a sequence. */
typedef struct firth_clock {
    int depth;      /* of the source's loop whose index that is, or -1 */
    isl_map **maps; /* for each statement */
    bool is_styled; /* so that its times may run at once */
} firth_clock;

/* What marks ask of one member of a band. */
typedef struct firth_wish {
    const firth_yaml *threads, *vector, *jam, *coincident; /* the nodes that ask, or NULL */
    bool strips;
    int copies;
} firth_wish;

typedef struct firth_marked {
    firth_wish wish;
    firth_block *loops; /* that isl writes for the member */
} firth_marked;

typedef FIRTH_LIST(const firth_yaml *) firth_marks;

static inline const firth_yaml *firth_child_of(const firth_yaml *node) {
    return firth_yaml_field(node, "child");
}

/* read.c */

/* Any node, or NULL for a leaf. */
firth_status firth_follow(firth_reading *r, firth_branch at, const firth_yaml *node,
                          firth_tree **tree);

__isl_give isl_set *firth_instances_outside(const firth_piece *piece, __isl_take isl_set *set);

/* Fails with an example unless the set is empty. */
firth_status firth_check_none(const firth_reading *r, const firth_yaml *node,
                              const firth_piece *piece, __isl_take isl_set *set, const char *before,
                              const char *after);
void firth_note_reordering(const firth_part *part);

/* bands.c, sequences.c, engines.c and conditions.c: the kinds of node. */

firth_status firth_follow_band(firth_reading *r, firth_branch at, const firth_yaml *node,
                               firth_marks marks, firth_tree **tree);
firth_status firth_follow_sequence(firth_reading *r, firth_branch at, const firth_yaml *list,
                                   firth_tree **tree);
firth_status firth_check_filter(firth_reading *r, const firth_part *part, const firth_yaml *node);
firth_status firth_follow_marks(firth_reading *r, firth_branch at, const firth_yaml *node,
                                firth_tree **tree);
firth_status firth_check_guard(firth_reading *r, const firth_branch *at, const firth_yaml *guard);
firth_status firth_assume_context(firth_reading *r, firth_branch *at, const firth_yaml *context);

/* parse.c. All results belong to the code's arena. */

typedef FIRTH_LIST(isl_set *) firth_sets;
typedef FIRTH_LIST(isl_map **) firth_members;

firth_status firth_read_sets(const firth_reading *r, const firth_yaml *text, firth_sets *sets);

/* Gives a set for each statement. */
firth_status firth_read_instances(const firth_reading *r, const firth_yaml *text, isl_set ***sets);

/* Gives for each member of a band a map for each statement, from instances to their positions. */
firth_status firth_read_members(const firth_reading *r, const firth_yaml *text,
                                firth_members *members);

/* legality.c */

/* Fails if a dependence has a sign that is not allowed. Terms of a reduction may take any order.
 * `fault` starts the message. */
firth_status firth_check_signs(const firth_reading *r, const firth_part *part, firth_clock clock,
                               unsigned allowed, const firth_yaml *node, const char *fault);

firth_status firth_grant_wish(const firth_reading *r, const firth_branch *at, firth_clock clock,
                              firth_variables own, firth_wish wish, firth_style *style);

/* private.c */

/* Adds to `own` the private variables whose trips each have one time, and to the branch those that
 * are cut up. Expands the scalars whose trips would be interleaved, and fails at such an array. */
firth_status firth_check_private(const firth_reading *r, firth_branch *at, firth_clock clock,
                                 const firth_yaml *node, firth_variables *own);

/* Counts as placed the shared loops whose indices follow from the bands above. */
void firth_place_implied(firth_branch *at);

/* marks.c */

firth_strings firth_words_of(firth_arena *arena, const char *mark);

/* Adds what the mark asks to the wishes of a band's members. */
firth_status firth_read_style(const firth_reading *r, const firth_yaml *mark, int members,
                              firth_wish *wishes);

/* Gives each member's band its types of loops, and what it isolates. */
firth_status firth_read_options(firth_reading *r, const firth_yaml *options, int depth, int members,
                                firth_tree **bands);

#endif
