/* The order of the passes over graphs. */
#ifndef FIRTH_OPT_PIPELINE_H
#define FIRTH_OPT_PIPELINE_H

#include "ir/code.h"

/* Their names, in order; NULL past the last. */
const char *firth_pass_name(int index);

/* Runs them up to `last`, or all of them if it is NULL. */
firth_status firth_run_passes(const firth_graph **g, const char *last, bool verifies,
                              firth_error *error);

/* Runs them all, and normalises the graph, which may call externals. */
firth_status firth_graph_to_code(firth_arena *arena, const firth_graph *g, firth_code **code,
                                 firth_error *error);

#endif
