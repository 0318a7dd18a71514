/* What run, check and bench print. */
#ifndef FIRTH_CLI_REPORT_H
#define FIRTH_CLI_REPORT_H

#include "run/invoke.h"
#include "run/results.h"

/* The scalars' values, and which inputs were inferred or made up. */
void firth_print_call(const firth_values *values);

/* On standard error: arrays that start as zeros although they might be read. */
void firth_warn_of_guesses(const firth_values *values);

void firth_print_results(firth_arena *arena, const firth_results *results);
void firth_print_comparisons(firth_arena *arena, const firth_results *results);

/* Of Firth's callee, and then the baseline if there is one. */
void firth_print_timings(firth_arena *arena, int count, const firth_callee *callees,
                         const firth_timing *timings);
firth_status firth_print_timings_as_json(const firth_values *values, int count,
                                         const firth_callee *callees, const firth_timing *timings,
                                         firth_error *error);

#endif
