/* One run of a program, compiled or interpreted, once its sizes and inputs are in the frame. Unless
 * it fails, it takes no lock and allocates only its results. */
#ifndef FIRTH_RUN_PROGRAM_CALL_H
#define FIRTH_RUN_PROGRAM_CALL_H

#include "driver/load/runnable.h"
#include "run/module.h"

/* Which of the module's ports each of the program's is. */
typedef struct firth_links {
    int *sources; /* for each input, an input */
    int *sinks;   /* for each result, a result */
} firth_links;

firth_status firth_link_ports(firth_arena *arena, const firth_module *module,
                              const firth_program *program, firth_links *links, firth_error *error);

typedef struct firth_program_run {
    const firth_module_call *call;
    const firth_runnable *code;
    const firth_links *links;
    const firth_data *inputs; /* the call's, with whatever was inferred or has a default */
    firth_workspace *workspace;
    int threads;
    bool may_retry; /* with code for closer shapes, if an assumption is broken */
    int outcome;
} firth_program_run;

/* What firth_run_program would refuse of the caller's storage before it runs. */
firth_status firth_check_results(const firth_program_run *r);

/* Gives the call its results, or only their shapes. It succeeds with an outcome other than
 * FIRTH_RAN only if it may be retried. */
firth_status firth_run_program(firth_program_run *r);

/* The code alone, which leaves the results in the frame. For a call's `execute`. */
firth_status firth_execute_run(firth_program_run *r);

#endif
