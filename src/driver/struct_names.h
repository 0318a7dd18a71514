/* In the names that a derivative is taken for, a struct stands for its floating fields:
 * `--vjp c` becomes `--vjp c.R0,c.R1`. */
#ifndef FIRTH_DRIVER_STRUCT_NAMES_H
#define FIRTH_DRIVER_STRUCT_NAMES_H

#include "driver/job.h"

/* For a job whose C sources are parsed. Any other name stays as it is. */
void firth_expand_struct_names(const firth_c_job *job, firth_strings *names);

#endif
