/* Ranges of indices, and loops over tiles of them, for the schedules that lay out their own tiles.
 */
#ifndef FIRTH_LOOPS_SCHEDULE_SPANS_H
#define FIRTH_LOOPS_SCHEDULE_SPANS_H

#include "loops/schedule/part.h"

typedef struct firth_span {
    firth_node *begin, *end;
} firth_span;

/* The range of a position over the `open` indices of a parameter set, within `context`. */
firth_span firth_span_of(firth_poly *p, __isl_keep isl_set *where, firth_variables open,
                         firth_node *position, __isl_keep isl_set *context);

/* The range of all the pieces' positions, one for each. */
firth_span firth_span_over(const firth_part *part, firth_node *const *positions,
                           __isl_keep isl_set *context);

/* A plane of positions in which no dependence leads back along either axis. */
typedef struct firth_tiles {
    firth_span spans[2];
    int sizes[2];
    bool is_parallel[2]; /* no dependence leads along the axis at all */

    /* Filled in with the loops. */
    firth_step *shared;  /* the loop that threads take */
    firth_block *inside; /* of one tile */
    firth_node *corner[2];
} firth_tiles;

/* Threads share a parallel axis if there is one, and otherwise each wavefront of tiles. */
void firth_add_tile_loops(const firth_part *part, firth_tiles *tiles, firth_block *block);

#endif
