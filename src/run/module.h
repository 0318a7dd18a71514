/* What stands behind the public API: a module is a model's session, a C function or a network. */
#ifndef FIRTH_RUN_MODULE_H
#define FIRTH_RUN_MODULE_H

#include "driver/job.h"
#include "run/bindings.h"
#include "run/fork.h"
#include "run/memory/workspace.h"

/* config.c: fills a job that has its arena. The sources are not parsed yet. */
firth_status firth_take_config(firth_c_job *job, const firth_config *config, firth_error *error);

typedef FIRTH_LIST(firth_port_info) firth_infos;

int firth_find_info(firth_infos infos, const char *name); /* -1 if there is none */

/* That each of the names that are wanted is one of the entry's `results`. */
firth_status firth_check_wanted(firth_arena *arena, const char *entry, firth_location where,
                                firth_strings results, firth_strings wanted, firth_error *error);

struct firth_c_program;
struct firth_program_run;

struct firth_module {
    firth_arena *arena;
    firth_infos inputs, results;
    FIRTH_LIST(int) picked; /* the results of a network that its caller sees, unless that is all */
    firth_location location;
    firth_target device; /* the GPU that it runs on, or FIRTH_TARGET_CPU */
    firth_process_state *process;
    firth_allocator allocator;
    firth_workspace_pool *workspaces; /* for a model's runs, or else for binding arguments */
    _Atomic int holds;                /* by queued runs; firth_close_module takes away one more */
    struct firth_session *session;    /* all but one of these three are NULL */
    struct firth_c_module *function;
    struct firth_network_module *network;
    struct firth_derivative_ports *derivative; /* NULL without one */
    struct firth_derived
        *derived; /* the program of a derivative or of a GPU's network, but not of a model */
};

/* Keeps the module until one more call of firth_close_module. */
void firth_hold_module(firth_module *module);

/* One call of firth_run or firth_shape_results. */
typedef struct firth_module_call {
    firth_module *module;
    const firth_data *inputs;
    firth_data *results;
    bool wants_only_shapes;
    firth_error *error;

    /* Takes the place of firth_execute_run, to time a derivative; or NULL. */
    firth_status (*execute)(struct firth_program_run *run, void *data);
    void *data;

    const int *stop;        /* as in firth_host */
    bool wants_only_checks; /* of a derivative's seeds and storage, and nothing is written */
} firth_module_call;

/* Each fills a module of zeros, in the job's arena. */
firth_status firth_open_session(const firth_c_job *job, const firth_model_file *file,
                                bool is_interpreted, firth_module *module, firth_error *error);
firth_status firth_open_c_module(const firth_c_job *job, firth_module *module, firth_error *error);

const struct firth_c_program *firth_program_of(const firth_module *function);
int firth_launches_of(const firth_module *function); /* once it is built */
firth_status firth_build_c_module(bool is_interpreted, firth_module *module, firth_error *error);

/* Builds the variant that serves every input, if there is one. A run would do that otherwise. */
firth_status firth_build_session(firth_arena *arena, firth_module *module, firth_error *error);

/* That neither the module nor an array that it needs is NULL. */
firth_status firth_check_handles(const firth_module_call *call);

firth_status firth_call_module(firth_module_call call);
firth_status firth_call_session(const firth_module_call *call);
firth_status firth_call_c_module(const firth_module_call *call);
firth_status firth_call_network(const firth_module_call *call);

#endif
