/* Which elements of its arrays a graph touches, for callers that must size or check them. */
#ifndef FIRTH_POLY_REACH_H
#define FIRTH_POLY_REACH_H

#include "ir/graph.h"

/* The nodes are i64 expressions for firth_evaluate. Their leaves are DynamicConstants, whose
 * `index` is a parameter of the graph. */
typedef struct firth_reach {
    bool is_read, is_written;
    bool needs_input;        /* some element may be read before it is written */
    bool is_bounded;         /* `first` and `end` are known */
    bool is_certain;         /* and no branch on data decides whether they are reached */
    firth_node *first, *end; /* flat indices; both 0 when nothing is touched */
    int rank;                /* of the shape that the indices suggest; 0 if there is none */
    firth_node *shape[FIRTH_MAX_RANK];
} firth_reach;

struct firth_code;

/* Fills one reach for each argument. */
firth_status firth_find_reaches(struct firth_code *c, firth_reach *reaches, firth_error *error);

#endif
