/* A network with fixed rates that runs as one program over whole streams, as it does for a
 * derivative and on a GPU. */
#ifndef FIRTH_RUN_NETWORK_PROGRAM_H
#define FIRTH_RUN_NETWORK_PROGRAM_H

#include "run/network/module.h"

/* For a module that has the network's own ports. It is then built with firth_build_derived. */
firth_status firth_open_network_program(const firth_c_job *job, firth_module *module,
                                        firth_error *error);

firth_status firth_call_network_program(const firth_module_call *call);

/* The same without a derivative, and whatever the module's limit on tokens. */
firth_status firth_call_all_rounds(const firth_module_call *call);

#endif
