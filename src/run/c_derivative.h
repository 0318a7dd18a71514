/* The derivative of a C function, called on values that are bound as for the function itself. */
#ifndef FIRTH_RUN_C_DERIVATIVE_H
#define FIRTH_RUN_C_DERIVATIVE_H

#include "driver/c_subject.h"
#include "run/c_program.h"
#include "run/module.h"

typedef struct firth_c_derivative {
    firth_c_subject subject;
    firth_size_source *sizes; /* the subject's, with ports for slots */
    firth_node **lengths;     /* for each port, the elements that the program uses, or NULL */
} firth_c_derivative;

/* Makes the subject, and adds to the signature what that has found out about the arrays. */
firth_status firth_open_c_derivative(firth_c_program *program, firth_c_derivative *derivative,
                                     firth_error *error);

/* `arrays` has one for each port, and those that are written are written in place. */
firth_status firth_call_c_derivative(const firth_module_call *call,
                                     const firth_c_derivative *derivative,
                                     const firth_values *values, const firth_array *arrays);

#endif
