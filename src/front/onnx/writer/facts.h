/* What the importer knows at the place where it is writing. What it learns in a loop, a branch or
 * a subgraph is forgotten at the end of it. */
#ifndef FIRTH_FRONT_ONNX_WRITER_FACTS_H
#define FIRTH_FRONT_ONNX_WRITER_FACTS_H

#include "front/onnx/writer/tensor.h"

/* The model's inputs that a variable depends on. */
typedef struct firth_sources {
    const char *input; /* or NULL */
    FIRTH_LIST(const struct firth_sources *) parts;
} firth_sources;

typedef struct firth_learnt {
    firth_map *table;
    const void *key, *before;
} firth_learnt;

typedef struct firth_facts {
    firth_map settled;   /* the variables that will not change */
    firth_map preferred; /* for an expression, a simpler one that equals it */
    firth_map ranges;    /* for a polynomial without a constant term, a firth_range */
    firth_map holders;   /* for an expression, the scalar that holds it */
    FIRTH_LIST(firth_learnt) history;

    firth_map tensors;            /* for an array, its tensor, if that has known elements */
    firth_map origins;            /* for a variable, its firth_sources */
    const firth_sources *sources; /* of the node that is being lowered */
    firth_map stretched;          /* for an extent, the label of a node where it may be 1 */
    firth_map follows_sizes;      /* the holders that the program's sizes alone decide */
    firth_map lengths;
    firth_arena *scratch;
} firth_facts;

/* INT64_MIN and INT64_MAX stand for no bound. */
typedef struct firth_range {
    int64_t low, high;
} firth_range;

/* Expressions are kept short, so that work on them is bounded. */
enum { FIRTH_LONG_EXPRESSION = 80 };

firth_facts *firth_new_facts(firth_arena *arena);

/* Do the program's sizes alone decide it? */
bool firth_follows_sizes(firth_writer *w, firth_node *value);

/* Forgets what was learnt since the history had this length. */
void firth_forget(firth_writer *w, int length);

void firth_settle(firth_writer *w, firth_variable *variable);
bool firth_is_settled(firth_writer *w, firth_node *value);

/* Does nothing if the test reads what may change. */
void firth_learn(firth_writer *w, firth_node *test);

/* Learns the range of the innermost loop's index, if it has one. */
void firth_learn_index(firth_writer *w);

/* The number of nodes in the expression as a tree, up to some large number. */
int firth_length_of(firth_writer *w, firth_node *value);

firth_range firth_range_of(firth_writer *w, firth_node *value);
bool firth_is_surely_less(firth_writer *w, firth_node *a, firth_node *b);
bool firth_is_surely_at_most(firth_writer *w, firth_node *a, firth_node *b);

void firth_add_sources(firth_writer *w, firth_sources *sources, firth_node *value);

/* Evaluates a finished map, whose innermost loop has this body, to set its tensor's `known`. */
void firth_evaluate_map(firth_writer *w, firth_tensor *t, firth_block body, firth_node *const *at);

/* As a constant of the stored type. */
firth_node *firth_table_element(firth_writer *w, const firth_variable *table, int64_t position);

/* firth_simplified for a node whose inputs are already simple. */
firth_node *firth_simplified_top(firth_writer *w, firth_node *node);

#endif
