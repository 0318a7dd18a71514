/* A GPU's network in a flow. Its rounds are independent, so its program is the one actor of a plan,
 * and runs as many rounds as have come. */
#ifndef FIRTH_RUN_NETWORK_PROGRAM_ACTOR_H
#define FIRTH_RUN_NETWORK_PROGRAM_ACTOR_H

#include "run/network/module.h"

typedef struct firth_program_actor {
    firth_net_plan plan;
    firth_module *module;
    firth_data *inputs, *results;
    firth_status status; /* which stands behind the plan's one fault */
    firth_error error;
} firth_program_actor;

/* Of the inputs, which may be NULL, it keeps the tables. */
firth_program_actor *firth_new_program_actor(firth_arena *arena, const firth_module *module,
                                             const firth_data *inputs);

#endif
