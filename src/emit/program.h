/* A program's entries as C. */
#ifndef FIRTH_EMIT_PROGRAM_H
#define FIRTH_EMIT_PROGRAM_H

#include "plan/program.h"

/* PREFIX_run and PREFIX_workspace of driver/program.h. */
void firth_print_program_entries(firth_text *out, const firth_plan *plan, firth_variables sizes,
                                 const char *prefix);

#endif
