/* The derivative of a C function or a network, ready to call in this process. A model's comes from
 * driver/load/open_model.h, since it may have several programs. */
#ifndef FIRTH_DRIVER_LOAD_DERIVATIVE_H
#define FIRTH_DRIVER_LOAD_DERIVATIVE_H

#include "driver/load/runnable.h"

/* Where the cache keeps the program that the job's sources and options decide, with `variant`. */
firth_status firth_find_entry_path(const firth_c_job *job, firth_bytes variant,
                                   firth_linkage linkage, const char **path, firth_error *error);

/* Uses up the subject, which the job's sources and options alone must decide. It is compiled, or
 * found in the cache. Without a derivative in the job, as for a GPU's network, it is taken as it
 * is.
 */
firth_status firth_get_derivative(const firth_c_job *job, firth_program *subject,
                                  firth_linkage linkage, bool is_interpreted,
                                  firth_runnable *runnable, firth_error *error);

#endif
