/* Sums of multiples of i64 nodes, in which loop bounds cancel: (i + 1) + (n - (i + 1)) is n. */
#ifndef FIRTH_OPT_LINEAR_H
#define FIRTH_OPT_LINEAR_H

#include "ir/graph.h"

enum { FIRTH_MOST_TERMS = 8 };

/* Coefficients wrap, like i64 arithmetic in the interpreter. */
typedef struct firth_linear {
    int64_t constant;
    int count;
    struct {
        firth_node *node;
        int64_t scale;
    } terms[FIRTH_MOST_TERMS];
} firth_linear;

typedef struct firth_interval {
    int64_t low, high; /* both included */
} firth_interval;

/* Convert(i64, node), looking through arithmetic that cannot wrap. */
firth_linear firth_linear_of(firth_graph *g, firth_node *node);

/* a + scale * b */
firth_linear firth_linear_add(firth_graph *g, firth_linear a, int64_t scale, firth_linear b);

firth_node *firth_linear_node(firth_graph *g, firth_linear sum);

/* All of i64 where nothing is known. */
firth_interval firth_linear_bounds(firth_graph *g, firth_linear sum);

/* The values of an integer type that are also values of i64. */
firth_interval firth_type_bounds(firth_type type);

bool firth_linear_fits(firth_graph *g, firth_linear sum, firth_type type);

static inline firth_linear firth_linear_plus(firth_linear sum, int64_t offset) {
    sum.constant = (int64_t)((uint64_t)sum.constant + (uint64_t)offset);
    return sum;
}

#endif
