/* What the parts of a C function's built derivative share: its ports, as its caller gives them. */
#ifndef FIRTH_DRIVER_BUILT_C_PORTS_H
#define FIRTH_DRIVER_BUILT_C_PORTS_H

#include "driver/function/subject.h"

typedef struct firth_c_port {
    const firth_tensor_port *port;
    const firth_variable *array;
    const firth_c_slot *slot; /* NULL unless it is one of the function's own inputs */
    const char *name;         /* in C, of a seed or a derivative; else NULL */
    bool is_written, is_by_value;
    int absence; /* the size that says whether it may be NULL, or -1 */
} firth_c_port;

typedef struct firth_c_signature {
    const char *name; /* F_vjp */
    const firth_c_subject *subject;
    const struct firth_c_definition *function;
    FIRTH_LIST(firth_c_port) ports;         /* the program's inputs, and then its results */
    FIRTH_LIST(const firth_c_port *) added; /* the parameters after the function's own */
} firth_c_signature;

/* The subject's program has been differentiated. */
firth_c_signature firth_sign_derivative(firth_arena *arena, const firth_c_function *function,
                                        const firth_c_subject *subject, const char *suffix);

/* "double f_vjp(int n, const double *x, double d_return, double *d_x)" */
const char *firth_spell_signature(firth_arena *arena, const firth_c_signature *signature);

/* With the length of each array. Its statuses come before it. */
firth_status firth_declare_derivative(firth_text *out, const firth_c_job *job,
                                      const firth_c_signature *signature, firth_error *error);

#endif
