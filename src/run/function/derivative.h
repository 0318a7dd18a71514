/* The derivative of a C function, called on values that are bound as for the function itself. */
#ifndef FIRTH_RUN_FUNCTION_DERIVATIVE_H
#define FIRTH_RUN_FUNCTION_DERIVATIVE_H

#include "driver/load/runnable.h"
#include "run/function/program.h"
#include "run/module.h"

/* Adds to the signature what the subject has found out about the arrays. Returns for each port the
 * elements that the subject uses, or NULL. */
firth_node **firth_learn_from_subject(firth_c_program *program);

firth_linkage firth_linkage_of(const firth_c_program *program);

/* `arrays` has one for each port, and those that are written are written in place. */
firth_status firth_call_c_derivative(const firth_module_call *call, firth_node *const *lengths,
                                     const firth_values *values, const firth_array *arrays);

#endif
