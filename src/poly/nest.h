/* The polyhedral model of a block: its statements, where each runs, and what it touches.
 *
 * Loops and branches that are affine shape the domains. Any other loop or branch is one statement,
 * with all that is inside it, and its accesses err on the wide side. */
#ifndef FIRTH_POLY_NEST_H
#define FIRTH_POLY_NEST_H

#include "poly/affine.h"

enum { FIRTH_MAX_DEPTH = 12 };

typedef struct firth_access {
    firth_node *element;
    bool is_write;
    bool is_certain;         /* each instance touches just what `relation` says */
    firth_combiner combiner; /* if it is the accumulator of a reduction */
    firth_variables indices; /* of the affine loops around it, those inside its statement too */
    const struct firth_statement *statement;
    const firth_scope *scope;
    isl_set *where;    /* a parameter set */
    isl_map *relation; /* instance to element; NULL if the nest never writes the variable */
} firth_access;

typedef struct firth_statement {
    int order; /* in the source */
    firth_step *step;
    const firth_scope *scope;
    int depth;
    const firth_step *loops[FIRTH_MAX_DEPTH]; /* outermost first */
    firth_variables indices;
    isl_set *domain; /* a dimension for each loop */
    FIRTH_LIST(firth_access) accesses;
} firth_statement;

/* Pairs of instances that touch one element, at least one to write it, in the source's order. */
typedef struct firth_dependence {
    const firth_statement *source, *sink;
    firth_variable *variable;
    int level;         /* the loop that carries it; the number of shared loops if none does */
    bool is_reduction; /* between two updates of an accumulator, which may be reordered */
    bool is_anti;      /* the source only reads */
    isl_map *pairs;
} firth_dependence;

typedef FIRTH_LIST(firth_dependence) firth_dependences;

typedef struct firth_nest {
    firth_poly *poly;
    FIRTH_LIST(firth_statement *) statements;
    firth_variables changed;
    int branches;             /* that shape the domains, and hold no loop */
    firth_map private_depths; /* each trip of that many outer loops has its own such variable */
    isl_set *violations;      /* the parameter values for which a subscript leaves its axis */
    firth_nodes premises;     /* that strides which have no extents keep elements apart */
} firth_nest;

/* NULL if the block swaps arrays or is too large. `mentions` counts those of the whole code. */
firth_nest *firth_model(firth_poly *p, const firth_scope *scope, firth_block block,
                        const firth_map *mentions);

/* Relates the accesses to `read_only` as if they were to `written`, and those to `written` to fit.
 */
void firth_relate_together(firth_nest *nest, const firth_variable *written,
                           const firth_variable *read_only);

int firth_shared_depth(const firth_statement *a, const firth_statement *b);

/* The position of the loop among the statement's, or -1. */
int firth_depth_of(const firth_statement *statement, const firth_step *loop);

firth_dependences firth_find_dependences(const firth_nest *nest);

/* May `write` touch an element of `access` after it does? */
bool firth_may_follow(const firth_statement *statement, const firth_access *access,
                      const firth_statement *writer, const firth_access *write);

/* Is each element that is read written first, in the same trip of the `depth` outermost loops? */
bool firth_is_written_first(const firth_nest *nest, const firth_variable *array, int depth);

/* If the two arrays were one, would each element only be read before the same trip overwrites it?
 */
bool firth_may_coincide(firth_nest *nest, const firth_variable *written,
                        const firth_variable *read_only);

#endif
