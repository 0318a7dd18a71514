/* A program in double precision, for finite differences that rounding does not drown. */
#ifndef FIRTH_IR_PROMOTE_H
#define FIRTH_IR_PROMOTE_H

#include "ir/program.h"

/* Every float that is computed becomes a double, and so do the results, the written inputs and the
 * inputs in `varied`. Other inputs and tables are widened as they are read. Fails at a call that
 * takes or gives floats. */
firth_status firth_promote_to_double(firth_program *program, firth_strings varied,
                                     firth_error *error);

#endif
