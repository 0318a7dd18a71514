/* A derivative of the C function F as C that stands alone. For --vjp it defines
 *
 *   RESULT F_vjp(F's parameters..., seeds..., derivatives...);
 *   int F_vjp_status(void);
 *   const char *F_vjp_message(int status); */
#ifndef FIRTH_DRIVER_BUILT_C_DERIVATIVE_H
#define FIRTH_DRIVER_BUILT_C_DERIVATIVE_H

#include "driver/built/standalone.h"

typedef struct firth_c_built {
    firth_bytes before, after; /* the C sources, in one file with them */
    const char *declarations;  /* to follow those of the sources */
} firth_c_built;

/* Of the request, it reads the file. */
firth_status firth_build_c_derivative(const firth_c_job *job, const firth_c_function *function,
                                      firth_standalone_request request, firth_c_built *built,
                                      firth_error *error);

#endif
