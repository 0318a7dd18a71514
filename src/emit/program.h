/* Programs as text. */
#ifndef FIRTH_EMIT_PROGRAM_H
#define FIRTH_EMIT_PROGRAM_H

#include "plan/program.h"

/* PREFIX_run and PREFIX_workspace of driver/program.h. */
void firth_print_program_entries(firth_text *out, const firth_plan *plan, firth_variables sizes,
                                 const char *prefix);

/* The steps, for people. */
void firth_show_steps(firth_text *out, firth_code *c, firth_block steps);

/* For Graphviz: the nests, and the arrays that flow between them. */
void firth_draw_steps(firth_text *out, firth_code *c, firth_block steps);

#endif
