/* Freed blocks that the library may give out again. The caller has entered the device. */
#ifndef FIRTH_GPU_SPARES_H
#define FIRTH_GPU_SPARES_H

#include "gpu/common/state.h"

void *firth_gpu_take_spare(const firth_gpu_device *device, long long bytes); /* or NULL */
void firth_gpu_keep_or_release(firth_gpu_device *device, void *address);
void firth_gpu_free_spares(const firth_gpu_device *device);

#endif
