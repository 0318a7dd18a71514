/* The commands, and what carries each out for each kind of entry. */
#ifndef FIRTH_CLI_COMMANDS_H
#define FIRTH_CLI_COMMANDS_H

#include "cli/request.h"
#include "run/function/program.h"
#include "run/inputs/model.h"

/* Gets a request whose sources are parsed, and prints all but its error. */
typedef firth_status firth_perform(const firth_request *request, firth_error *error);

typedef struct firth_subcommand {
    const char *name;
    firth_verb verb;
    firth_perform *perform;
    firth_perform *perform_on_model, *perform_on_network; /* NULL unless it calls an entry */
    firth_perform *perform_with_derivative;               /* likewise */
    const char *summary, *operands;
} firth_subcommand;

extern const firth_subcommand firth_subcommands[]; /* the last has no name */

const firth_subcommand *firth_find_subcommand(const char *name); /* or NULL */

/* Reads the sources and finds the entry first. It is not for cc. */
firth_status firth_carry_out(const firth_subcommand *command, firth_request *request,
                             firth_error *error);

firth_perform firth_perform_build, firth_perform_explain, firth_perform_show;
firth_perform firth_perform_run, firth_perform_check, firth_perform_bench;
firth_perform firth_run_model, firth_check_module, firth_bench_module;
firth_perform firth_run_network, firth_check_or_bench_network;
firth_perform firth_run_with_derivative, firth_check_with_derivative, firth_bench_with_derivative;
firth_perform firth_explain_derivative, firth_perform_train, firth_perform_tune;

/* Opens the entry, a C function, and binds its inputs. Those that are missing are made up at this
 * effort, unless it is NULL. */
firth_status firth_bind_function(const firth_request *request, const firth_effort *effort,
                                 firth_c_program *program, firth_values *values,
                                 firth_error *error);

/* How large the inputs are that are made up for timing. */
extern const firth_effort firth_timing_effort;
extern const firth_guesses firth_timing_guesses;

firth_status firth_show_derivative(const firth_request *request, firth_view view, firth_text *text,
                                   firth_error *error);

#endif
