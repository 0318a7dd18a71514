/* Code and plans for people to read. */
#ifndef FIRTH_EMIT_SHOW_H
#define FIRTH_EMIT_SHOW_H

#include "plan/plan.h"

/* The steps as text. */
void firth_show_steps(firth_text *out, firth_code *c, firth_block steps);

/* For Graphviz: the nests, and the arrays that flow between them. */
void firth_draw_steps(firth_text *out, firth_code *c, firth_block steps);

/* An outline of the plan: its arena, tests, launches and streams. */
void firth_show_plan(firth_text *out, const firth_plan *plan, const char *prefix);

#endif
