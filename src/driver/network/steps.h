/* The steps that compiling, loading and showing a network share. */
#ifndef FIRTH_DRIVER_NETWORK_STEPS_H
#define FIRTH_DRIVER_NETWORK_STEPS_H

#include "driver/network/network.h"
#include "flow/cast.h"

typedef struct firth_production {
    firth_rates rates;
    firth_cast cast;
    firth_map plans; /* of each routine */
    firth_compiled_network compiled;
} firth_production;

/* Replaces the network by one that keeps its calls of firth_stop_gradient, if it makes any. */
firth_status firth_reread_to_derive(const firth_c_job *job, const firth_network **network,
                                    firth_error *error);

firth_compiled_network firth_find_paces(const firth_rates *r); /* without its code */

/* Finds the rates, the paces and the actors. */
firth_status firth_begin_production(const firth_c_job *job, const firth_network *network,
                                    firth_production *p, firth_error *error);

/* Optimises and plans each routine. */
firth_status firth_plan_production(const firth_c_job *job, firth_production *p, const char *prefix,
                                   firth_error *error);

#endif
