/* A C function as `firth run` sees it: named scalars and arrays to bind, and a way to call it. */
#ifndef FIRTH_FRONT_C_ENTRY_H
#define FIRTH_FRONT_C_ENTRY_H

#include "front/c/foreign.h"
#include "front/c/unit.h"

/* A parameter, a field of one, or a mutable global that the function or its helpers use. */
typedef struct firth_c_slot {
    const char *name; /* "n", "m.nx", "m.u", "p.x" for the x of each struct in an array p */
    const char *text; /* as C has it: "m->u", "p[].x" */
    firth_location location;
    firth_type type;
    int rank; /* 0 for a scalar, 1 for a bare pointer */
    /* As declared, for firth_evaluate: each leaf is a DynamicConstant whose `index` is a slot.
     * NULL where none is declared. */
    firth_node *extents[FIRTH_MAX_RANK];
    bool is_const;    /* the function cannot change what the caller sees of it */
    bool is_pointer;  /* the harness passes its address on, and never touches its elements */
    bool has_default; /* a global, which keeps its initial value unless it is bound */

    /* Of a field of each struct in an array, in bytes; else 0. */
    int stride, offset, width;
} firth_c_slot;

typedef struct firth_c_entry {
    FIRTH_LIST(firth_c_slot) slots;
    firth_type result; /* FIRTH_VOID if it returns nothing */

    /* Text to follow the spliced sources. It defines
     *
     *   void firth_call_entry(void **slots, const long long *lengths, void *result);
     *   void firth_get_defaults(void **slots);
     *   void firth_set_globals(void **slots, const long long *lengths);
     *
     * slots[i] points to the scalar, or to the array's lengths[i] elements, and holds the new
     * value afterwards. A length of -k says that the kth pointer on the way to it is NULL. The
     * second function copies out each non-NULL slot that has a default, and the third copies them
     * in. */
    const char *harness;

    /* The whole function over dense slots: parameter i is slot i. A scalar slot that is changed is
     * an array of one element. NULL, with a reason, if the function is not understood whole. */
    const firth_graph *graph;
    const char *refusal;
    firth_location refusal_location;
    const struct c_lowered *lowered;
} firth_c_entry;

/* Fails if a parameter or the result has a type that cannot be bound. */
firth_status firth_c_describe_entry(firth_c_unit *unit, const firth_c_function *function,
                                    firth_c_entry *entry, firth_error *error);

/* The same, with the graph that a derivative is taken of. */
firth_status firth_c_describe_subject(firth_c_unit *unit, const firth_c_function *function,
                                      const firth_c_wishes *wishes, firth_c_entry *entry,
                                      firth_error *error);

#endif
