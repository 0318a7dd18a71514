/* The commands. Each gets a request whose sources are parsed, and prints all but its error. */
#ifndef FIRTH_CLI_COMMANDS_H
#define FIRTH_CLI_COMMANDS_H

#include "cli/request.h"
#include "run/model_inputs.h"

typedef firth_status firth_perform(const firth_request *request, firth_error *error);

firth_perform firth_perform_build, firth_perform_explain, firth_perform_show;
firth_perform firth_perform_run, firth_perform_check, firth_perform_bench;
firth_perform firth_run_model, firth_check_module, firth_bench_module;
firth_perform firth_run_network, firth_check_or_bench_network;
firth_perform firth_run_with_derivative, firth_check_with_derivative, firth_bench_with_derivative;
firth_perform firth_explain_derivative, firth_perform_train, firth_perform_tune;

/* How large the inputs are that are made up for timing. */
extern const firth_effort firth_timing_effort;
extern const firth_guesses firth_timing_guesses;

firth_status firth_show_derivative(const firth_request *request, firth_view view, firth_text *text,
                                   firth_error *error);

#endif
