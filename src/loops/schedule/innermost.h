/* Which loop of a part goes innermost or in lanes, by what each piece would then cost. */
#ifndef FIRTH_LOOPS_SCHEDULE_INNERMOST_H
#define FIRTH_LOOPS_SCHEDULE_INNERMOST_H

#include "loops/schedule/part.h"

typedef struct firth_innermost {
    int depth; /* -1 if the pieces do best in loops of their own */
    bool uses_vectors;
    double cost;
    bool has_vectors; /* here or further in */
} firth_innermost;

firth_innermost firth_choose_innermost(const firth_part *part);

/* For an outer loop in lanes: should it move inside the others, a strip at a time? */
bool firth_prefers_strips(const firth_part *part, int depth);

/* A guess at how often the piece runs in one trip of the placed loops. */
double firth_open_trips(const firth_part *part, const firth_piece *piece);

/* Is some piece in a loop that not all share? */
bool firth_has_own_loops(const firth_part *part);

#endif
