/* The kernels of one program or one C file, as CUDA or OpenCL, and the host's way to launch them.
 *
 * Host code calls the runtime through `firth_gpu`, a pointer to a const firth_gpu_calls. It names
 * its kernels' firth_gpu_code PREFIX_gpu_code. driver/gpu_code.h prints both before it. */
#ifndef FIRTH_EMIT_GPU_H
#define FIRTH_EMIT_GPU_H

#include "plan/plan.h"

typedef struct firth_listed_kernel {
    const char *name, *parameters; /* as in a firth_gpu_kernel */
    int threads;
} firth_listed_kernel;

typedef struct firth_gpu_text {
    firth_target target;
    const char *prefix;
    FIRTH_LIST(firth_listed_kernel) kernels; /* by number */
    firth_text definitions;
    bool has_doubles;
} firth_gpu_text;

/* Adds the plan's kernels to the text, and prints a function that launches each. */
void firth_print_kernels(firth_text *out, firth_gpu_text *text, const firth_plan *plan);

/* A whole file for OpenCL's compiler or for nvcc, which includes no header. In CUDA, all of it is
 * in the namespace PREFIX_device, and each kernel is extern "C". */
void firth_print_gpu_source(firth_text *out, const firth_gpu_text *text);

#endif
