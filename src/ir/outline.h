/* Where each branch, loop and fork of a finished graph begins and ends. */
#ifndef FIRTH_IR_OUTLINE_H
#define FIRTH_IR_OUTLINE_H

#include "ir/graph.h"

typedef enum firth_construct_kind {
    FIRTH_IS_BRANCH,
    FIRTH_IS_LOOP,
    FIRTH_IS_FORK
} firth_construct_kind;

/* The ids from `first` up to, and without, `end`. */
typedef struct firth_span {
    int first, end;
} firth_span;

typedef struct firth_construct firth_construct;
struct firth_construct {
    firth_construct_kind kind;
    const firth_construct *parent;
    firth_node *head;    /* a branch's If, a loop's Region, or a Fork */
    firth_node *test;    /* the If; NULL for a fork */
    firth_span whole;    /* with its control nodes and Phis */
    firth_span phis;     /* or Reduces */
    firth_span parts[2]; /* the two sides, or the header and the body; a fork's header is empty */
};

enum { FIRTH_HEADER, FIRTH_BODY };

typedef struct firth_outline {
    /* By id: the innermost construct that the node is in or is part of; NULL outside all. */
    const firth_construct **owner;
} firth_outline;

/* The graph's control must be well nested, as the builder leaves it. */
firth_outline firth_outline_graph(firth_arena *arena, const firth_graph *g);

static inline bool firth_is_within(firth_span span, const firth_node *node) {
    return node->id >= span.first && node->id < span.end;
}

static inline bool firth_is_merge(const firth_node *node) {
    return node->op == FIRTH_PHI || node->op == FIRTH_REDUCE;
}

/* Does a branch, a loop or a fork begin here? */
static inline bool firth_is_head(const firth_node *node) {
    return node->op == FIRTH_FORK || node->op == (node->is_loop ? FIRTH_REGION : FIRTH_IF);
}

#endif
