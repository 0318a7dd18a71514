/* How the integers of a loop or fork change from trip to trip. Questions are about old nodes of a
 * rebuild that stands just before the loop, and the answers are new nodes, built there. */
#ifndef FIRTH_OPT_TREND_H
#define FIRTH_OPT_TREND_H

#include "opt/linear.h"
#include "opt/rebuild.h"
#include "opt/storage.h"

typedef struct firth_motion {
    firth_rebuild *rebuild;
    const firth_construct *loop;
    firth_family **families;
    struct firth_hoisted *hoisted; /* by id: answers so far, for whichever loop asked last */
} firth_motion;

/* On trip t the value is first + t * step. */
typedef struct firth_trend {
    firth_node *first;
    firth_linear step;
    firth_type wraps_as;       /* the sum is converted to this type first; void if it is exact */
    const firth_node *counter; /* a Phi that the value follows, or NULL if it is invariant */
    bool is_partial;           /* only the bits of `wraps_as` are known; never so in an answer */
} firth_trend;

/* `loop` is left for the caller to set. */
firth_motion firth_start_motion(firth_rebuild *r);

/* The value, if it is the same on every trip and safe to compute before the first; else NULL. */
firth_node *firth_invariant(firth_motion *m, const firth_node *node);

bool firth_find_trend(firth_motion *m, const firth_node *node, firth_trend *trend);

#endif
