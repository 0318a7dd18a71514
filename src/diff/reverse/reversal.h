/* Reverse mode. A block becomes two: its own steps, with those that fill the tape, and then the
 * adjoint of each in the opposite order.
 *
 * The tape is no stack. Each value that must be kept has an array with an axis for each loop around
 * it, so loops that were parallel stay so, in both directions. Where those extents are not known
 * ahead, or are too large, the steps are a *rerun*: they run once as written, and again, with a
 * tape of their own and on copies of what they change, just before their adjoint. */
#ifndef FIRTH_DIFF_REVERSE_REVERSAL_H
#define FIRTH_DIFF_REVERSE_REVERSAL_H

#include "diff/nests/nests.h"
#include "poly/questions.h"

typedef struct firth_reversal {
    firth_diff *diff;
    firth_code *code;
    firth_poly *poly;
    firth_map mentions;
    firth_map measures;     /* an index, a While's count or an array, to its greatest extents */
    firth_map winners;      /* an index, to the extremes that its loop finds */
    firth_map carriers;     /* the active variables whose adjoints may tie trips together */
    firth_map written_once; /* arrays whose adjoints need not be cleared */
    const firth_map *seeds;
    firth_map *adjoints; /* of arrays */
    firth_map scalars;   /* to their adjoints' state */
    firth_map is_adjoint;
    firth_map tapes; /* each array of the tape, to its firth_tape */
    int64_t budget;  /* for the checkpoints and the tape of one loop, or 0 */
    firth_status status;
} firth_reversal;

typedef struct firth_tape {
    const firth_variable *source;
    firth_location location;
    const char *purpose;
    bool lacks_length; /* of its source, which is an error if the tape is used */
} firth_tape;

/* Why steps have a tape of their own. */
typedef enum firth_root_kind {
    FIRTH_WHOLE,     /* they are the program */
    FIRTH_UNBOUNDED, /* their sizes are only known once they have run */
    FIRTH_RUN,       /* they are the trips between two checkpoints */
    FIRTH_TRIP,      /* they are one of a loop's independent trips */
} firth_root_kind;

/* A block, while it is reversed. */
typedef struct firth_level {
    struct firth_level *outer; /* NULL at a root, where the tape's axes begin */
    int at;                    /* the place of `step` in that */
    firth_step *step;
    firth_root_kind kind; /* of its root */
    int depth;            /* loops, from the root */
    firth_node *index;    /* in reverse: what the loop's index was, and how far from its first */
    firth_node *trip;

    firth_block steps;
    firth_map changes;   /* for each variable, the places that change it, in order */
    firth_block *before; /* each step, and then the end: what fills the tape there */
    firth_block *instead;
    firth_block backward;
    firth_map recalled, held, copied, models;
} firth_level;

/* Just before a step of a level. */
typedef struct firth_place {
    firth_level *level;
    int at;
} firth_place;

static inline firth_step *firth_step_at(firth_place p) {
    return p.level->steps.items[p.at];
}

/* levels.c */

firth_level *firth_new_level(firth_code *c, firth_block steps, firth_place outer);
int firth_last_change(firth_place p, const firth_variable *variable); /* before p; or -1 */
int firth_next_change(firth_place p, const firth_variable *variable); /* from p; or the count */
bool firth_is_loop_level(const firth_level *level);

/* Is the variable still as it is at p, once the root's steps have all run? */
bool firth_outlasts(firth_place p, const firth_variable *variable);
firth_place firth_place_in_root(firth_place p);
firth_block firth_forward_of(firth_code *c, const firth_level *level);

/* tape.c: values as they were at a place, for the backward steps. */

/* Part of an array: `kept[lead..., subscripts - starts]`. */
typedef struct firth_stored {
    firth_variable *kept;
    firth_nodes lead;
    firth_node *starts[FIRTH_MAX_RANK];
} firth_stored;

firth_node *firth_recall(firth_reversal *r, firth_place p, firth_node *node);
firth_node *firth_recall_within(firth_reversal *r, firth_place p, firth_map *done,
                                firth_node *node);

/* The element that the step at p stores, if nothing overwrites it; or NULL. */
firth_node *firth_recall_stored(firth_reversal *r, firth_place p);

/* What the steps from p up to `end` use of the array, as it is at p. */
firth_stored firth_recall_array(firth_reversal *r, firth_place p, int end, firth_variable *array);
firth_node *firth_stored_element(firth_code *c, const firth_stored *stored,
                                 firth_node *const *subscripts);
void firth_note_tape(firth_reversal *r, firth_variable *array, firth_tape tape);

/* adjoints.c: the adjoints of variables, and of single steps. */

firth_variable *firth_new_adjoint(firth_reversal *r, const firth_variable *variable);
void firth_reverse_assignment(firth_reversal *r, firth_place p);
void firth_reverse_call(firth_reversal *r, firth_place p);

/* Gives a variable to each scalar's adjoint that passes into or out of the step, and lists them.
 * Each of the step's blocks must settle them at its end. */
firth_variables firth_pin_adjoints(firth_reversal *r, firth_place p);
void firth_settle_adjoints(firth_reversal *r, firth_variables pinned, firth_level *body);
void firth_unpin_adjoints(firth_reversal *r, firth_variables pinned);

/* Around the adjoint of a loop that finds extremes. */
void firth_open_winners(firth_reversal *r, firth_place loop);
void firth_close_winners(firth_reversal *r, firth_place loop);

/* reverse.c */

firth_level *firth_reverse_root(firth_reversal *r, firth_block steps, firth_root_kind kind);

/* rerun.c */

/* The root's forward steps and then its backward ones, without what the adjoints do not need. */
firth_block firth_there_and_back(firth_reversal *r, const firth_level *root);
firth_block firth_prune_for_adjoints(firth_reversal *r, firth_block block);
firth_block firth_without_faults(firth_code *c, firth_block block);

/* Adds `code`, which runs the steps from p up to `end` again, to the backward steps. It gets copies
 * of what those change, which start as they were at p if it `needs_state`. */
void firth_add_rerun(firth_reversal *r, firth_place p, int end, firth_block code, bool needs_state);

/* checkpoints.c: false if the loop at p needs no tape. */
bool firth_reverse_by_checkpoints(firth_reversal *r, firth_place p, firth_variables pinned);

/* join.c: if the loop at p can wait until its seeds are known, removes it and the steps that need
 * it from the forward ones, and gives the latter. */
bool firth_delay_loop(firth_reversal *r, firth_place p, firth_block *followers);

/* measures.c */

typedef struct firth_winner {
    firth_variable *extreme, *position;
} firth_winner;

typedef FIRTH_LIST(firth_winner) firth_winners;

/* Makes the code count trips, find greatest sizes, and note which term wins each extreme. Returns
 * the steps that must follow it before any measure is used. */
firth_block firth_add_measures(firth_reversal *r);

/* account.c: tells of the tapes that the finished code has, and checks them against the budget. */
firth_status firth_account_for_tapes(firth_reversal *r, int64_t budget);
void firth_remark_on(firth_diff *d, firth_location location, const char *text);

#endif
