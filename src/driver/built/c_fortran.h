/* The C sources' functions and globals, as Fortran sees them. What it cannot express is listed in
 * the module's omissions. */
#ifndef FIRTH_DRIVER_BUILT_C_FORTRAN_H
#define FIRTH_DRIVER_BUILT_C_FORTRAN_H

#include "driver/built/c_ports.h"
#include "emit/fortran.h"

/* All that have external linkage. */
void firth_bind_c_sources(firth_fortran_module *module, const firth_c_unit *unit);

/* The derivative, and the function that tells how it ended. */
void firth_bind_c_derivative(firth_fortran_module *module, const firth_c_signature *signature);

#endif
