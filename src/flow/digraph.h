/* The shape of a directed graph. Nothing here recurses. */
#ifndef FIRTH_FLOW_DIGRAPH_H
#define FIRTH_FLOW_DIGRAPH_H

#include "base/arena.h"

typedef struct firth_arc {
    int from, to;
} firth_arc;

typedef struct firth_digraph {
    firth_arena *arena;
    int count; /* of vertices */
    FIRTH_LIST(firth_arc) arcs;
} firth_digraph;

/* Sets of vertices. Each set lists its own in ascending order. */
typedef struct firth_clusters {
    int *of; /* for each vertex, its set */
    FIRTH_LIST(firth_numbers) sets;
} firth_clusters;

/* The strongly connected components, such that no arc leads to an earlier one. */
firth_clusters firth_find_circles(const firth_digraph *g);

/* The components, whichever way the arcs point. */
firth_clusters firth_find_islands(const firth_digraph *g);

/* For each arc, whether removing it would split its island. */
const bool *firth_find_bridges(const firth_digraph *g);

#endif
