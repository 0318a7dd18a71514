/* A network's rates for people. */
#ifndef FIRTH_FLOW_SHOW_H
#define FIRTH_FLOW_SHOW_H

#include "flow/cast.h"

/* The repetition vector, and each channel's tokens and least capacity, as far as they are known. */
void firth_explain_rates(firth_text *out, const firth_rates *r);

/* What became of each process. The routines' notes are what was done with their loops. */
void firth_explain_cast(firth_text *out, const firth_rates *r, const firth_cast *cast);

/* As dot. */
void firth_draw_network(firth_text *out, const firth_rates *r, const firth_fusions *fusions);

#endif
