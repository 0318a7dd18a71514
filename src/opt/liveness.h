/* Which nodes a graph needs. */
#ifndef FIRTH_OPT_LIVENESS_H
#define FIRTH_OPT_LIVENESS_H

#include "ir/outline.h"

/* Both by id. */
typedef struct firth_liveness {
    firth_node **source; /* the one value that a redundant Phi or Reduce holds, else the node */
    bool *is_live;       /* a construct is live if its head is */
} firth_liveness;

firth_liveness firth_find_liveness(firth_arena *arena, const firth_graph *g, firth_outline outline);

#endif
