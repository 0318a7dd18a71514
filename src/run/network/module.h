/* A network behind the public API, and the flows that run it. Exchanges and streams are numbered as
 * in the runtime: the inputs, and then the results. */
#ifndef FIRTH_RUN_NETWORK_MODULE_H
#define FIRTH_RUN_NETWORK_MODULE_H

#include "driver/network/subject.h"
#include "run/module.h"

typedef struct firth_network_module {
    const firth_network *source;
    firth_loaded_network code;     /* with only its paces, if it runs as a program */
    firth_network_subject subject; /* all zeros unless it does */
    int threads;
    int64_t most_tokens; /* of each result */
} firth_network_module;

/* Fills a module of zeros with all that is known before it is compiled. `network` may be NULL,
 * which is an error. `tokens` is as in firth_config. */
firth_status firth_open_network_module(const firth_c_job *job, const firth_network *network,
                                       int64_t tokens, firth_module *module, firth_error *error);
firth_status firth_build_network_module(const firth_c_job *job, bool is_interpreted,
                                        firth_module *module, firth_error *error);
void firth_limit_results(firth_module *module, int64_t tokens);

/* Fails if the result would never end. */
firth_status firth_require_end(const firth_module *module, int result, firth_error *error);

/* Checks the caller's tokens for an input. */
firth_status firth_count_given(const firth_module *module, int input, const firth_data *tokens,
                               int64_t *count, firth_error *error);

static inline bool firth_gives_results(firth_status status) {
    return status == FIRTH_OK || status == FIRTH_LEFT_OVER || status == FIRTH_MID_ROUND;
}

typedef struct firth_passage {
    int64_t count; /* the tokens that have gone in or come out */
    int64_t given; /* by the last advance */
    bool is_over;  /* an input has ended, or a result has no more */
} firth_passage;

struct firth_flow {
    firth_arena *arena;
    const firth_module *module;
    firth_net *net;
    firth_net_exchange *exchanges; /* for the next advance, which clears them */
    firth_passage *passages;
    firth_net_status status;
    const firth_net_report *report;    /* NULL before the first advance */
    struct firth_program_actor *actor; /* on a GPU, or else NULL */
};

/* Why its streams must be given whole, or NULL if it can flow. */
const char *firth_why_no_flow(const firth_module *module);

/* As firth_open_flow, but nothing runs yet, and it is closed with the arena. */
firth_status firth_start_flow(firth_arena *arena, const firth_module *module,
                              const firth_data *inputs, firth_flow *flow, firth_error *error);

/* FIRTH_OK while the network waits too. No result goes past the module's limit. */
firth_status firth_advance_flow(firth_flow *flow, firth_error *error);

static inline bool firth_is_flowing(const firth_flow *flow) {
    return flow->status == FIRTH_NET_WAITS;
}

#endif
