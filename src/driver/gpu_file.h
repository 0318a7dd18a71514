/* How a file of generated code gets `firth_gpu`, its way to the runtime of gpu/calls.h. */
#ifndef FIRTH_DRIVER_GPU_FILE_H
#define FIRTH_DRIVER_GPU_FILE_H

#include "driver/options.h"

/* A built file has these around all of Firth's code in it. They hold the runtime, and for nvcc give
 * that code the words and the linkage of C. */
void firth_open_gpu_file(firth_text *out, const firth_options *options);
void firth_close_gpu_file(firth_text *out, const firth_options *options);

/* Any other has a pointer, which driver/load/loader.c sets. It may be printed more than once. */
void firth_print_place_for_runtime(firth_text *out);

#endif
