/* One run of a derivative, whatever its entry is. */
#ifndef FIRTH_RUN_PROGRAM_DERIVATIVE_CALL_H
#define FIRTH_RUN_PROGRAM_DERIVATIVE_CALL_H

#include "run/program/call.h"
#include "run/program/derivative_ports.h"

/* The frame has the sizes that the entry's own inputs decide, and -1 for any other. This adds those
 * inputs, the weights and the seeds, and runs the program. `shapes` is NULL, or has those of the
 * entry's own results. */
firth_status firth_run_derivative(firth_program_run *r, const firth_data *shapes);

/* The program of a C function or a network, which has only one. On a GPU, a network has it even
 * without a derivative. */
typedef struct firth_derived {
    firth_program *subject; /* until it is built */
    firth_linkage linkage;
    firth_runnable runnable;
    firth_links links;
    firth_workspace_pool *workspaces;
    int threads;
} firth_derived;

/* Adds the subject's weights and any derivative's ports to the module. */
firth_status firth_open_derived(const firth_c_job *job, const char *entry, firth_program *subject,
                                firth_linkage linkage, firth_module *module, firth_error *error);
firth_status firth_build_derived(const firth_c_job *job, bool is_interpreted, firth_module *module,
                                 firth_error *error);

/* `own` has the entry's own inputs, all of them, and `sizes` the subject's. */
firth_status firth_call_derived(const firth_module_call *call, const firth_data *own,
                                const long long *sizes, const firth_data *shapes);

#endif
