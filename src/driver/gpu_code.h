/* What precedes the host code of a program or a C file that runs on a GPU. */
#ifndef FIRTH_DRIVER_GPU_CODE_H
#define FIRTH_DRIVER_GPU_CODE_H

#include "driver/options.h"
#include "emit/gpu.h"

/* Prints the kernels in the options' form, and PREFIX_gpu_code, which is unloaded with the file.
 * Code that is lent the runtime gets its `firth_gpu` here too. The text needs no prelude. */
firth_status firth_print_gpu_code(firth_text *out, const firth_gpu_text *text,
                                  const firth_options *options, firth_error *error);

#endif
