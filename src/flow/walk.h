/* Picks as subscripts. A stage counts its firings in digits, one loop for each, chosen so that the
 * picks of its feeds are linear in them. What is not linear is looked up in a table. */
#ifndef FIRTH_FLOW_WALK_H
#define FIRTH_FLOW_WALK_H

#include "flow/stages.h"

enum { FIRTH_MOST_DIGITS = 4 };

typedef struct firth_walk {
    firth_graph *graph;
    int count;                            /* of digits; 0 if rounds and firings are one loop */
    int64_t units[FIRTH_MOST_DIGITS + 1]; /* the firings in one of each, from 1; then a round's */
    firth_node *round, *digits[FIRTH_MOST_DIGITS]; /* the loops' indices, which the caller sets */
} firth_walk;

/* `may_merge` allows one loop for rounds and firings. */
firth_walk firth_plan_walk(firth_graph *g, const firth_stage *stage, bool may_merge);

/* Where in its supply token `k` of the current firing is, for a port of this rate. */
firth_node *firth_token_position(const firth_walk *w, const firth_feed *feed, int64_t rate,
                                 firth_node *k);

#endif
