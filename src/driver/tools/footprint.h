/* The memory that built code takes on a board, as the C compiler for it reports. */
#ifndef FIRTH_DRIVER_TOOLS_FOOTPRINT_H
#define FIRTH_DRIVER_TOOLS_FOOTPRINT_H

#include "driver/job.h"

typedef struct firth_footprint {
    const char *compiler;
    int64_t constant, initialised, zeroed; /* the first has the code, and the second is in both */
    int64_t stack;                         /* all of its frames at once, so no call takes more */
} firth_footprint;

firth_status firth_measure_footprint(const firth_c_job *job, const char *code,
                                     firth_footprint *footprint, firth_error *error);

#endif
