/* Which dependences each loop of a part would carry, and so where that loop may go. */
#ifndef FIRTH_LOOPS_SCHEDULE_CARRIES_H
#define FIRTH_LOOPS_SCHEDULE_CARRIES_H

#include "loops/schedule/part.h"

/* What a loop carries, from least to most. */
typedef enum firth_carries {
    FIRTH_NOTHING,
    FIRTH_ACCUMULATORS,
    FIRTH_READS_AHEAD, /* a statement reads what a later trip of it overwrites */
    FIRTH_DEPENDENCES,
    FIRTH_REVERSALS, /* it cannot go outermost at all */
} firth_carries;

/* What a loop carries if it carries the edge forwards. */
firth_carries firth_kind_of(const firth_part *part, const firth_edge *edge);

/* What the shared loop at `depth` would carry if it went outermost. */
firth_carries firth_carried_by(const firth_part *part, int depth);

/* Are all the part's dependences through the variable between the terms of a reduction? */
bool firth_only_reduces(const firth_part *part, const firth_variable *variable);

/* Is the edge between updates of an accumulator that stays in one place throughout the part? */
bool firth_is_accumulation(const firth_part *part, const firth_edge *edge);

firth_variables firth_accumulated(const firth_part *part);

/* A trip of the loop that others may depend on, so that it can be split there; or NULL. */
firth_node *firth_find_pivot(const firth_part *part, int depth);

/* A bit for each open shared loop that could go outermost and carry nothing. */
unsigned firth_independent_loops(const firth_part *part);

/* Do the part's private arrays let the loop go outermost? */
bool firth_may_go_next(const firth_part *part, int depth);

/* May it go outermost as a loop in lanes, around all the others? */
bool firth_can_lead(const firth_part *part, int depth);

#endif
