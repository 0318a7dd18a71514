/* A C function that a program calls without looking inside, and the user's derivatives of it.
 *
 * The call is a FIRTH_STEP_CALL with `external` set, and its `target` takes what is returned. Each
 * array among its arguments is the address of a whole temporary, which no other argument is. */
#ifndef FIRTH_IR_EXTERNAL_H
#define FIRTH_IR_EXTERNAL_H

#include "ir/code.h"

enum { FIRTH_RETURNED = -1 };

typedef struct firth_formal {
    const char *name;
    bool is_read, is_written; /* an array may be both; a scalar is only read */

    /* Past the function's own, a rule's parameters are each the derivative of one of those, or of
     * FIRTH_RETURNED. One that is written is an array, of one element if it is a scalar's. */
    int of;
} firth_formal;

typedef struct firth_external {
    const char *name;   /* the user's */
    const char *symbol; /* that the code calls */
    firth_location location;
    FIRTH_LIST(firth_formal) formals;
    const struct firth_external *vjp, *jvp; /* or NULL; what they return is not used */
} firth_external;

#endif
