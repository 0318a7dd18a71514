/* The derivative of a network with fixed rates, over whole streams. */
#ifndef FIRTH_RUN_NETWORK_DERIVATIVE_H
#define FIRTH_RUN_NETWORK_DERIVATIVE_H

#include "run/network_module.h"

/* For a module that has the network's own ports. It is then built with firth_build_derived. */
firth_status firth_open_network_derivative(const firth_c_job *job, firth_module *module,
                                           firth_error *error);

firth_status firth_call_network_derivative(const firth_module_call *call);

#endif
