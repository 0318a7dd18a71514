/* The inputs and results that a derivative adds to a module, whatever its entry is. They are known
 * before any program is made, and follow diff/derivative.h. */
#ifndef FIRTH_RUN_PROGRAM_DERIVATIVE_PORTS_H
#define FIRTH_RUN_PROGRAM_DERIVATIVE_PORTS_H

#include "ir/program.h"
#include "run/module.h"

/* Indices among the module's inputs, or -1. */
typedef struct firth_kin {
    int like;  /* the entry's own input, or the weight, that has this port's shape */
    int along; /* what a Jacobian is taken for */
} firth_kin;

typedef FIRTH_LIST(firth_kin) firth_kins;

/* The inputs are the entry's own, then weights, then seeds. The results are its own, and then
 * derivatives. */
typedef struct firth_derivative_ports {
    int first_weight, first_seed, first_derivative;
    int last_seeds, last_derivatives; /* where those of the last derivative taken start */
    firth_kins inputs, results;
    bool is_promoted;
} firth_derivative_ports;

static inline int firth_own_input_count(const firth_module *module) {
    return module->derivative ? module->derivative->first_weight : module->inputs.count;
}

/* Adds an optional input that has these elements unless it is given. They are not copied. */
void firth_add_weight(firth_arena *arena, firth_module *module, const firth_tensor_port *port,
                      const void *elements);

/* To a module that has its own ports and then its weights. */
firth_status firth_add_derivative_ports(const firth_c_job *job, const char *entry,
                                        firth_module *module, firth_error *error);

#endif
