/* The compiler needs a deep stack, the default floating-point mode and the C locale, and a caller's
 * thread may have none of them. So it gets a thread of its own. */
#ifndef FIRTH_RUN_COMPILER_THREAD_H
#define FIRTH_RUN_COMPILER_THREAD_H

#include "base/status.h"

/* `progress` lasts only until this returns. */
typedef firth_status firth_compilation(void *data, firth_progress progress, firth_error *error);

/* Waits for the work, and makes its reports of progress on the calling thread. */
firth_status firth_on_compiler_thread(firth_compilation *work, void *data, firth_progress progress,
                                      firth_error *error);

#endif
