/* A network's way from its source to C text, or to something that runs in this process. All of it
 * is made in the job's arena. */
#ifndef FIRTH_DRIVER_NETWORK_NETWORK_H
#define FIRTH_DRIVER_NETWORK_NETWORK_H

#include "driver/job.h"
#include "flow/runtime/net.h"
#include "ir/network.h"

/* Reads and checks the job's network, with the C functions that it calls. The first entry, if there
 * is one, names its top. `*network` is NULL if the file is sound but has no top. */
firth_status firth_read_network(const firth_c_job *job, const firth_network **network,
                                firth_error *error);

/* FIRTH_OK if it has none. */
firth_status firth_fail_obstacle(const firth_network *network, firth_error *error);

/* What is known of a stream of the host's before anything runs. */
typedef struct firth_pace {
    int64_t round;   /* its tokens in a round, or 0 unless the whole network has fixed rates */
    int64_t extra;   /* what a result has besides, from tokens that channels start with */
    bool is_endless; /* a result that no input can end */
} firth_pace;

typedef struct firth_compiled_network {
    const firth_pace *paces; /* for each input, and then each result */
    bool has_fixed_rates;

    /* C that includes no header. It holds flow/runtime, with every function static, and defines
     *
     *   static const firth_net_plan PREFIX_plan;
     *   static int PREFIX_runs_here(void);      has this processor the instructions?
     *
     * The plan's tables are the network's, in order. */
    const char *code;
} firth_compiled_network;

/* Fails with the network's obstacle, or with a fault that its rates show. */
firth_status firth_compile_network(const firth_c_job *job, const firth_network *network,
                                   const char *prefix, firth_compiled_network *compiled,
                                   firth_error *error);

typedef struct firth_loaded_network {
    const firth_pace *paces;
    bool has_fixed_rates, uses_openmp;
    const firth_net_plan *plan;
    __typeof__(firth_net_open) *open;
    __typeof__(firth_net_advance) *advance;
    __typeof__(firth_net_close) *close;
} firth_loaded_network;

/* Compiles it, or finds it in the cache. Interpreted, every process is a machine whose accesses are
 * checked. Any number of threads may each open and run a net of the plan. */
firth_status firth_load_network(const firth_c_job *job, const firth_network *network,
                                bool is_interpreted, firth_loaded_network *loaded,
                                firth_error *error);

/* The rates, the capacities, and what became of each process. It needs no C function. A fault that
 * the rates show is returned after the text that leads up to it. For a GPU there are no actors, so
 * this ends after the capacities. */
firth_status firth_explain_network(firth_text *out, const firth_c_job *job,
                                   const firth_network *network, firth_error *error);

/* DOT draws the network with its rates, whatever faults it has. */
firth_status firth_show_network(firth_text *out, const firth_c_job *job,
                                const firth_network *network, firth_view view, firth_error *error);

#endif
