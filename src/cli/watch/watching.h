/* How run, check and bench watch a call, for --trace, --debug and the table of kernels. */
#ifndef FIRTH_CLI_WATCH_WATCHING_H
#define FIRTH_CLI_WATCH_WATCHING_H

#include "cli/commands.h"

/* Carries out a command that calls an entry, and then writes the trace, even of a call that failed.
 * If a NaN stopped the call, that is the error. */
firth_status firth_perform_watched(firth_perform *perform, firth_request *request,
                                   firth_error *error);

/* Around the one call of run and check that is reported. */
void firth_start_watching(const firth_request *request, const firth_values *inputs);
void firth_stop_watching(void);

#endif
