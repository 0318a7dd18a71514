/* Calls that stay calls in the graph of a function that is to be differentiated. */
#ifndef FIRTH_FRONT_C_FOREIGN_H
#define FIRTH_FRONT_C_FOREIGN_H

#include "base/text.h"
#include "ir/external.h"

struct c_node;

/* An argument. An array is copied to a temporary of its own, and back if it is written. */
typedef struct firth_c_operand {
    firth_type type; /* FIRTH_VOID if it is not passed on */
    bool is_array, is_read, is_written;

    /* In elements. Each leaf is a DynamicConstant whose `index` is an argument. Without one, it is
     * the rest of the array. */
    firth_node *length;
    bool is_all_written; /* whatever its length is taken to be */
} firth_c_operand;

/* The call's `external` is the start of this. */
typedef struct firth_c_foreign {
    firth_external external;
    enum {
        FIRTH_C_FAILURE, /* the program ends; the name says how */
        FIRTH_C_OUTSIDE, /* gives a value, such as the time, that may only be printed */
        FIRTH_C_SHOWN,   /* in a rehearsal: a number that a function without a body is given */
        FIRTH_C_TEXT,    /* likewise: the offset of a string that is printed, in the array named */
        FIRTH_C_STOP,    /* returns its argument */
        FIRTH_C_RULED,
        FIRTH_C_MODEL,   /* returns `constant` */
        FIRTH_C_NOTHING, /* likewise, and is no call at all */
    } kind;
    FIRTH_LIST(firth_c_operand) operands;
    int constant;
    const void *data;
    const char *refusal; /* at the external's location */
} firth_c_foreign;

static inline const firth_c_foreign *firth_c_foreign_of(const firth_external *external) {
    return (const firth_c_foreign *)external;
}

bool firth_c_is_stop(const char *name); /* is it that of a function that stops a gradient? */

/* What the maker of a subject tells the front end. */
typedef struct firth_c_wishes {
    /* The function with the user's derivative, or the model, that is called; else NULL. */
    const firth_c_foreign *(*find_foreign)(void *data, const struct c_node *call);
    void *data;
    firth_strings names; /* are slots even if the function does not use them */
    bool is_built;       /* its caller is C, whose pointers may be NULL, and who sees them move */

    /* For a capture, and without find_foreign. The functions from other files are listed. */
    bool is_rehearsed;
    firth_strings *undefined;
} firth_c_wishes;

/* Past its slots, the graph may have parameters whose names are these, after an array's text.
 * Any other is a static local. */
#define FIRTH_C_IS_NULL " == (void *)0"
#define FIRTH_C_LENGTH " in elements"

#endif
