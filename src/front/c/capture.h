/* The front end's part in capturing a call: what the function does, as a graph to rehearse, and the
 * text at the top of its body that hands its inputs over. */
#ifndef FIRTH_FRONT_C_CAPTURE_H
#define FIRTH_FRONT_C_CAPTURE_H

#include "front/c/entry.h"

typedef struct firth_c_captive {
    /* Past the slots, its graph's parameters are static locals, and questions about pointers. */
    firth_c_entry entry;
    firth_strings undefined; /* the functions from other files that it calls */
} firth_c_captive;

/* From now on each call of the function starts with
 *
 *   if (firth_capture_is_due()) firth_capture_call(addresses, depths, answers);
 *
 * and no region takes its body in. There is an address for each slot, or for its array of structs.
 * If a pointer on the way to it is NULL, its depth says which, counting from 1. There is an answer
 * for each question. */
firth_status firth_c_capture(firth_c_unit *unit, const firth_c_function *function,
                             firth_c_captive *captive, firth_error *error);

bool firth_c_is_question(const firth_parameter *parameter);

/* How many pointers to structs lead to the slot. */
int firth_c_depth_of(const firth_c_slot *slot);

/* Does the function compare the slot's address with another? */
bool firth_c_is_compared(const firth_c_captive *captive, const firth_c_slot *slot);

#endif
