/* What the commands share when a derivative is asked for. */
#ifndef FIRTH_CLI_DERIVATIVE_DERIVATIVE_H
#define FIRTH_CLI_DERIVATIVE_DERIVATIVE_H

#include "cli/request.h"
#include "run/program/derivative_ports.h"

/* A derivative that is built, with values for its inputs. */
typedef struct firth_derivative_job {
    const firth_request *request;
    firth_arena *arena;
    firth_module *module;
    firth_data
        *inputs; /* the module's; only a seed or an optional input of a model may be absent */
    bool has_other_weights;

    firth_values own;    /* the entry's, as they are bound without a derivative */
    firth_values values; /* those, and then a placeholder for each of the module's results */
    firth_results results;
    firth_data *outputs;    /* the module's results, once it has run */
    firth_array *reference; /* what the C compiler's build leaves in each port, or NULL */
    const char *oracle;     /* its label */
} firth_derivative_job;

/* Makes up missing inputs for check and bench. */
firth_status firth_prepare_derivative(const firth_request *request, firth_derivative_job *job,
                                      firth_error *error);

/* Another module of the same entry, built. Under check it is an oracle, and so is for the CPU. */
firth_status firth_load_variant(const firth_derivative_job *job, firth_options options,
                                bool is_interpreted, firth_module **module, firth_error *error);
firth_options firth_plain_options(const firth_derivative_job *job); /* without a derivative */

typedef firth_status firth_derivative_work(firth_derivative_job *job, firth_error *error);

/* Does the work in a process of its own. */
firth_status firth_isolate_derivative(const firth_derivative_job *job, firth_derivative_work *work,
                                      firth_error *error);

/* Under check and bench, discards what the user's code prints until the arena is released. */
firth_arena *firth_hush(const firth_derivative_job *job);

/* The first call, whose results are saved if that is wanted. The inputs stay as they are. */
firth_status firth_call_derivative(firth_derivative_job *job, firth_error *error);

/* For firth_compare_values on a C function, before the work is isolated. */
firth_status firth_call_reference(firth_derivative_job *job, firth_error *error);

/* Compares the results with those of --expect, or else the entry's own as `check` does. */
firth_status firth_compare_values(firth_derivative_job *job, firth_error *error);

/* The subject of the entry, which is the request's model or network, or else this C function. */
firth_status firth_make_subject(const firth_request *request, const char *function,
                                bool knows_lengths, firth_program *subject, firth_error *error);

#endif
