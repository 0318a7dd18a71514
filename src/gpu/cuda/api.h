/* The part of CUDA's driver API that the runtime uses, as it has been since CUDA 11.4. Its handles
 * and the device's addresses are all `void *` here. */
#ifndef FIRTH_GPU_CUDA_API_H
#define FIRTH_GPU_CUDA_API_H

#include "gpu/common/state.h"

enum {
    FIRTH_GPU_CUDA_ERROR_OUT_OF_MEMORY = 2,
    FIRTH_GPU_CUDA_ERROR_STUB_LIBRARY = 34,
    FIRTH_GPU_CUDA_ERROR_NO_DEVICE = 100,
    FIRTH_GPU_CUDA_ERROR_NO_BINARY_FOR_GPU = 209,

    FIRTH_GPU_CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X = 2, /* and Y and Z */
    FIRTH_GPU_CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X = 5,
    FIRTH_GPU_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
    FIRTH_GPU_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
    FIRTH_GPU_CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0,
    FIRTH_GPU_CU_POINTER_ATTRIBUTE_MEMORY_TYPE = 2,
    FIRTH_GPU_CU_POINTER_ATTRIBUTE_BUFFER_ID = 7,
    FIRTH_GPU_CU_POINTER_ATTRIBUTE_IS_MANAGED = 8,
    FIRTH_GPU_CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9,

    FIRTH_GPU_CU_MEMORYTYPE_DEVICE = 2,
    FIRTH_GPU_CU_STREAM_NON_BLOCKING = 1,
    FIRTH_GPU_CU_EVENT_DISABLE_TIMING = 2,
    FIRTH_GPU_CU_STREAM_CAPTURE_MODE_RELAXED = 2,
};

/* clang-format off */
#define FIRTH_GPU_CU_CALLS(X)                                                                      \
    X(cuInit, (unsigned))                                                                          \
    X(cuGetErrorName, (int, const char **))                                                        \
    X(cuGetErrorString, (int, const char **))                                                      \
    X(cuDeviceGet, (int *, int))                                                                   \
    X(cuDeviceGetName, (char *, int, int))                                                         \
    X(cuDeviceGetAttribute, (int *, int, int))                                                     \
    X(cuDevicePrimaryCtxRetain, (void **, int))                                                    \
    X(cuDevicePrimaryCtxRelease_v2, (int))                                                         \
    X(cuCtxGetDevice, (int *))                                                                     \
    X(cuCtxSynchronize, (void))                                                                    \
    X(cuCtxPushCurrent_v2, (void *))                                                               \
    X(cuCtxPopCurrent_v2, (void **))                                                               \
    X(cuModuleLoadData, (void **, const void *))                                                   \
    X(cuModuleGetFunction, (void **, void *, const char *))                                        \
    X(cuModuleUnload, (void *))                                                                    \
    X(cuFuncGetAttribute, (int *, int, void *))                                                    \
    X(cuMemAlloc_v2, (void **, firth_gpu_size))                                                    \
    X(cuMemFree_v2, (void *))                                                                      \
    X(cuMemAllocHost_v2, (void **, firth_gpu_size))                                                \
    X(cuMemFreeHost, (void *))                                                                     \
    X(cuMemGetAddressRange_v2, (void **, firth_gpu_size *, void *))                                \
    X(cuMemGetInfo_v2, (firth_gpu_size *, firth_gpu_size *))                                       \
    X(cuPointerGetAttributes, (unsigned, int *, void **, const void *))                            \
    X(cuMemcpyAsync, (void *, const void *, firth_gpu_size, void *))                               \
    X(cuStreamCreate, (void **, unsigned))                                                         \
    X(cuStreamDestroy_v2, (void *))                                                                \
    X(cuStreamSynchronize, (void *))                                                               \
    X(cuStreamWaitEvent, (void *, void *, unsigned))                                               \
    X(cuEventCreate, (void **, unsigned))                                                          \
    X(cuEventDestroy_v2, (void *))                                                                 \
    X(cuEventRecord, (void *, void *))                                                             \
    X(cuLaunchKernel, (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,         \
                       unsigned, void *, void **, void **))                                        \
    X(cuStreamBeginCapture_v2, (void *, int))                                                      \
    X(cuStreamEndCapture, (void *, void **))                                                       \
    X(cuGraphInstantiateWithFlags, (void **, void *, unsigned long long))                          \
    X(cuGraphLaunch, (void *, void *))                                                             \
    X(cuGraphDestroy, (void *))                                                                    \
    X(cuGraphExecDestroy, (void *))
/* clang-format on */

typedef struct firth_gpu_cuda {
    FIRTH_GPU_CU_CALLS(FIRTH_GPU_MEMBER)
    const firth_gpu_device *device;
    firth_gpu_mutex capturing; /* nothing may wait for the whole device meanwhile */
} firth_gpu_cuda;

/* driver.c */
FIRTH_GPU_OWN firth_gpu_cuda *firth_gpu_cu(void);
FIRTH_GPU_OWN int firth_gpu_cu_check(int status, const char *task);

/* streams.c */
FIRTH_GPU_OWN void firth_gpu_cu_offer_work(firth_gpu_back_end *does);

/* graphs.c */
FIRTH_GPU_OWN int firth_gpu_cu_play(firth_gpu_run *run);
FIRTH_GPU_OWN void firth_gpu_cu_free_graphs(firth_gpu_run *run);

/* products.c */
FIRTH_GPU_OWN int firth_gpu_lt_measure(firth_gpu_run *run, const firth_gpu_product *product,
                                       long long *workspace);
FIRTH_GPU_OWN int firth_gpu_lt_multiply(firth_gpu_run *run, void *stream,
                                        const firth_gpu_multiplication *what);
FIRTH_GPU_OWN void firth_gpu_lt_free_methods(firth_gpu_run *run);
FIRTH_GPU_OWN void firth_gpu_lt_close(void);

#endif
