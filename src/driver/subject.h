/* The derivative of a C function or a network, ready to call in this process. A model's comes from
 * driver/model_cache.h, since it may have several programs. */
#ifndef FIRTH_DRIVER_SUBJECT_H
#define FIRTH_DRIVER_SUBJECT_H

#include "driver/runnable.h"

/* Uses up the subject, which the job's sources and options alone must decide. It is compiled, or
 * found in the cache. */
firth_status firth_get_derivative(const firth_c_job *job, firth_program *subject,
                                  firth_linkage linkage, bool is_interpreted,
                                  firth_runnable *runnable, firth_error *error);

#endif
