/* What can be called, whatever its source: named scalars and arrays, and values for them. */
#ifndef FIRTH_RUN_INPUTS_SIGNATURE_H
#define FIRTH_RUN_INPUTS_SIGNATURE_H

#include "arrays/array.h"
#include "poly/reach.h"

/* An input, a result, or both. The leaves of its expressions are indices of ports. */
typedef struct firth_port {
    const char *name;
    firth_location location;
    firth_type type;
    int rank;
    firth_node *extents[FIRTH_MAX_RANK]; /* the first is NULL if it is not declared */
    firth_reach reach;                   /* without a graph, never certain */
    const firth_array *initial;          /* what it holds unless it is bound, or NULL */
    bool is_pointer;                     /* an array that only the function itself touches */
    bool is_returned;                    /* the last port, if there is a returned value */
} firth_port;

typedef struct firth_signature {
    const char *name;
    firth_location location;
    FIRTH_LIST(firth_port) ports;
    const firth_graph *graph; /* parameter i is port i; NULL if there is none */
} firth_signature;

typedef enum firth_origin {
    FIRTH_UNBOUND,
    FIRTH_GIVEN,
    FIRTH_FILLED,   /* an array with one given number everywhere */
    FIRTH_INFERRED, /* a size, from the shapes of arrays */
    FIRTH_INITIAL,
    FIRTH_ZEROS,
    FIRTH_MADE_UP,
} firth_origin;

/* Where a pointer pointed in a captured call. All zeros is the start of an array of its own. */
typedef struct firth_placement {
    int null_depth; /* which of the pointers that lead to it is NULL, from 1; or 0 */
    int64_t before; /* how many of its elements precede the one that it points at */
    int block;      /* arrays with one nonzero number share memory */
    int64_t offset; /* in bytes, of its first element in the block */
} firth_placement;

typedef struct firth_value {
    const firth_port *port;
    firth_origin origin;
    const char *file; /* that it was read or inferred from, or NULL */
    firth_array array;
    const struct firth_source *rows; /* that a model's input was made of, or NULL */
    bool is_captured;
    firth_placement place;
} firth_value;

/* A value for each port. */
typedef struct firth_values {
    firth_arena *arena;
    const firth_signature *signature;
    firth_value *items;
    int count;
} firth_values;

#endif
