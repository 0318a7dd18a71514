/* Kernels. Each nest of a program becomes a call, and nests that are alike share one function. */
#ifndef FIRTH_DRIVER_KERNELS_H
#define FIRTH_DRIVER_KERNELS_H

#include "driver/program.h"
#include "loops/loops.h"
#include "maps/maps.h"

typedef struct firth_kernel_texts {
    firth_strings definitions;
    firth_text prototypes;
} firth_kernel_texts;

typedef struct firth_kernels {
    firth_maps *maps;
    firth_kernel_texts *out;
    const char *prefix;
    bool are_plain; /* compiled as they are written */
    firth_progress progress;
    firth_error *error;
} firth_kernels;

firth_status firth_call_kernels(const firth_kernels *kernels, firth_block *steps);

#endif
