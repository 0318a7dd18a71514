/* --debug: a summary of each array that a step writes, up to the first NaN. */
#ifndef FIRTH_CLI_WATCH_DEBUGGING_H
#define FIRTH_CLI_WATCH_DEBUGGING_H

#include "cli/request.h"

/* Before the user's output is muted, since the summaries must not be. */
firth_status firth_open_debugging(const firth_request *request, firth_error *error);

/* Prints the inputs' summaries, and notes which hold a NaN. */
void firth_debug_inputs(const firth_values *values);

/* Fails if a C function left a NaN that no step was seen to make. */
firth_status firth_debug_results(const firth_values *values, const firth_results *results,
                                 firth_error *error);

#endif
