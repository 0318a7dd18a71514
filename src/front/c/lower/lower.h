/* Turns statements into a graph, or says why not. */
#ifndef FIRTH_FRONT_C_LOWER_LOWER_H
#define FIRTH_FRONT_C_LOWER_LOWER_H

#include "front/c/foreign.h"
#include "front/c/link.h"
#include "front/c/syntax.h"

/* Consecutive statements of one function. */
typedef struct firth_c_span {
    c_definition *function;
    c_node *const *statements;
    int count;
    const struct c_lowered *lowered;
} c_span;

/* Something that the text after a kernel's call assigns. Results are indices among the graph's. */
typedef struct c_outcome {
    const char *lvalue;
    int result; /* the value; of a pointer, its offset in bytes */
    bool is_pointer;
    int choice;          /* of a pointer: 0 for NULL, or 1 + its place in `bases` */
    firth_strings bases; /* addresses, as they were before the region */
} c_outcome;

enum { C_NEVER = -1, C_ALWAYS = -2 };

typedef struct c_lowered {
    const firth_graph *graph; /* NULL if it is refused */
    const char *refusal;
    firth_location refusal_location;
    int culprit;  /* the statement to blame; -1 if there are just too many */
    bool is_late; /* the refusal came after the statements that follow the culprit */

    firth_strings arguments;          /* C text, one for each parameter */
    firth_strings type_tests;         /* constant conditions that the graph relies on */
    firth_strings first_tests, tests; /* what must hold, in order, before arguments are read */
    FIRTH_LIST(c_outcome) outcomes;
    int returns;  /* the result that says whether to return, or C_NEVER or C_ALWAYS */
    int returned; /* the result to return, or C_NEVER */
    FIRTH_LIST(c_definition *) helpers;
    c_ranges folded;       /* the declarations of constants and types that are built in */
    const char *team_size; /* C for the threads that the call may use, or NULL */
    int size;
} c_lowered;

/* A parameter that an entry's graph must have. */
typedef struct c_dense_slot {
    const char *text; /* as firth_parameter names it */
    firth_type type;
    int rank;
} c_dense_slot;

const c_lowered *firth_c_lower_span(firth_c_unit *unit, const c_span *span);

/* A whole function, with nothing assumed to be NULL or to overlap. `wishes` may be NULL. */
const c_lowered *firth_c_lower_entry(firth_c_unit *unit, c_definition *function, int count,
                                     const c_dense_slot *slots, const firth_c_wishes *wishes);

/* The same, with the parameters that it needs, which are described in `link`. */
const c_lowered *firth_c_lower_link(firth_c_unit *unit, c_definition *function, firth_c_link *link);

/* Declares firth_result0 and so on, for the graph's results. The second assigns or returns them. */
void firth_c_print_results(firth_text *out, const c_lowered *lowered);
void firth_c_print_outcomes(firth_text *out, const c_lowered *lowered);

/* What a global or a static local starts as, but for its pointers. NULL if that is not known. */
const char *firth_c_initial_bytes(firth_c_unit *unit, c_variable *variable);

/* The bytes of a variable that is const and has a constant initialiser. */
typedef struct c_image {
    char *bytes;
    const c_lowered *lowered;
} c_image;

/* These two are NULL where they do not apply. `depth` is how deep the caller has recursed. */
const c_image *firth_c_image(firth_c_unit *unit, c_variable *variable, int depth);

/* The graph of a function of scalars that has no effects and reads nothing mutable. */
const c_lowered *firth_c_closed_graph(firth_c_unit *unit, c_definition *function, int depth);

#endif
