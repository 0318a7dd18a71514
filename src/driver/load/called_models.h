/* The models that C sources call, for code that runs in this process. */
#ifndef FIRTH_DRIVER_LOAD_CALLED_MODELS_H
#define FIRTH_DRIVER_LOAD_CALLED_MODELS_H

#include "driver/job.h"

/* Adds what links the C sources with the models that they call, as libraries in the cache. The
 * job's arena holds those. */
firth_status firth_link_models(const firth_c_job *job, firth_strings *flags, firth_error *error);

#endif
