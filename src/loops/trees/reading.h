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
