/* A C function as a graph for another graph to call, with all that it needs from outside. */
#ifndef FIRTH_FRONT_C_LINK_H
#define FIRTH_FRONT_C_LINK_H

#include "front/c/unit.h"
#include "ir/network.h"

/* A parameter as it is declared. */
typedef struct firth_c_formal {
    const char *name;
    firth_location location;
    firth_form form; /* a pointer has an axis; FIRTH_VOID unless it is, or points at, numbers */
    bool is_const;
} firth_c_formal;

/* What a parameter of the graph stands for. An array that is a formal is flat. */
typedef struct firth_c_input {
    enum {
        FIRTH_C_FORMAL,
        FIRTH_C_GLOBAL, /* or a static local, or a field of either, or what either points at */
        FIRTH_C_FAULT,  /* i32[1], which is set to 1 + the place of a fault that arises */
    } kind;
    const char *name; /* "k", "tables.k" */
    firth_location location;
    int result; /* the input of the Return that is its last version, or -1 if it is only read */
    int formal;

    /* Of a global. */
    const void *identity; /* with the name, tells it from any other */
    firth_form form;
    firth_form stored;   /* the same elements as the graph indexes them; a scalar is one */
    const void *initial; /* NULL without an initialiser */
    const char *address; /* C for its first element; NULL if the elements are not adjacent */
    bool is_pointer;     /* it is the array that a pointer of this name points at */
    bool is_private;     /* only the sources can give it a value */
} firth_c_input;

typedef struct firth_c_link {
    const firth_c_function *function;
    FIRTH_LIST(firth_c_formal) formals;
    bool returns_something;
    firth_type result; /* FIRTH_VOID unless it is a number */
    bool keeps_stops;  /* calls of firth_stop_gradient stay calls, as in front/c/foreign.h */

    const firth_graph *graph; /* NULL, with a reason, if the function is not understood whole */
    const char *refusal;
    firth_location refusal_location;
    FIRTH_LIST(firth_c_input) inputs;
    FIRTH_LIST(firth_fault) faults; /* its assertions; one that fails makes it return */
} firth_c_link;

firth_c_link firth_c_link_function(firth_c_unit *unit, const firth_c_function *function,
                                   bool keeps_stops);

/* A global that one function indexes flatly, or writes, is flat in those that are linked later.
 * This makes it so in one that was linked earlier. */
void firth_c_update_link(firth_c_unit *unit, firth_c_link *link);

const char *firth_c_type_name(firth_type type); /* as <stdint.h> and <stdbool.h> spell it */

#endif
