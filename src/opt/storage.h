/* Which storage an array version could be in. Versions that Writes, Phis and Calls link make one
 * family, which is one array unless pointers are swapped or chosen. */
#ifndef FIRTH_OPT_STORAGE_H
#define FIRTH_OPT_STORAGE_H

#include "ir/graph.h"

typedef struct firth_family {
    firth_nodes origins; /* Parameters, Allocates and Tables */
    /* Its elements, if they are few, allocated in one constant shape and never passed; else 0. */
    int small_size;
} firth_family;

/* By id; NULL for whatever is not an array. */
firth_family **firth_find_families(firth_arena *arena, const firth_graph *g);

#endif
