/* A kernel is built for the macros of one parse, but its caller is compiled later, perhaps with
 * other -D options. These tests notice, and cost nothing at run time. */
#ifndef FIRTH_FRONT_C_GUARDS_H
#define FIRTH_FRONT_C_GUARDS_H

#include "front/c/lower/lower.h"

/* Prints lines of the form `CONDITION &&`, with the preprocessor lines that they need. */
void firth_c_print_macro_guards(firth_text *out, const firth_c_unit *unit, const c_span *span);

#endif
