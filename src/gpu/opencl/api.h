/* The part of OpenCL 1.2 that the runtime uses. Its handles are all `void *` here. */
#ifndef FIRTH_GPU_OPENCL_API_H
#define FIRTH_GPU_OPENCL_API_H

#include "gpu/common/state.h"

enum {
    FIRTH_GPU_CL_MEM_OBJECT_ALLOCATION_FAILURE = -4,
    FIRTH_GPU_CL_OUT_OF_RESOURCES = -5,
    FIRTH_GPU_CL_OUT_OF_HOST_MEMORY = -6,
    FIRTH_GPU_CL_BUILD_PROGRAM_FAILURE = -11,
    FIRTH_GPU_CL_INVALID_COMMAND_QUEUE = -36,
    FIRTH_GPU_CL_INVALID_BUFFER_SIZE = -61,

    FIRTH_GPU_CL_DEVICE_TYPE = 0x1000,
    FIRTH_GPU_CL_DEVICE_MAX_WORK_ITEM_SIZES = 0x1005,
    FIRTH_GPU_CL_DEVICE_SINGLE_FP_CONFIG = 0x101B,
    FIRTH_GPU_CL_DEVICE_NAME = 0x102B,
    FIRTH_GPU_CL_DEVICE_DOUBLE_FP_CONFIG = 0x1032,
    FIRTH_GPU_CL_CONTEXT_PLATFORM = 0x1084,
    FIRTH_GPU_CL_MEM_CONTEXT = 0x1106,
    FIRTH_GPU_CL_PROGRAM_BUILD_LOG = 0x1183,
    FIRTH_GPU_CL_KERNEL_WORK_GROUP_SIZE = 0x11B0,

    FIRTH_GPU_CL_DEVICE_TYPE_GPU = 1 << 2,
    FIRTH_GPU_CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT = 1 << 7,
    FIRTH_GPU_CL_MEM_READ_WRITE = 1 << 0,
    FIRTH_GPU_CL_MEM_ALLOC_HOST_PTR = 1 << 4,
    FIRTH_GPU_CL_MAP_READ = 1 << 0,
    FIRTH_GPU_CL_MAP_WRITE = 1 << 1,
    FIRTH_GPU_CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED = 1 << 1,
};

typedef unsigned long long firth_gpu_flags;

#define FIRTH_GPU_CL_QUERY unsigned, firth_gpu_size, void *, firth_gpu_size *
#define FIRTH_GPU_CL_EVENTS unsigned, void *const *, void **

/* clang-format off */
#define FIRTH_GPU_CL_CALLS(X)                                                                      \
    X(clGetPlatformIDs, (unsigned, void **, unsigned *))                                           \
    X(clGetDeviceIDs, (void *, firth_gpu_flags, unsigned, void **, unsigned *))                    \
    X(clGetDeviceInfo, (void *, FIRTH_GPU_CL_QUERY))                                               \
    X(clReleaseContext, (void *))                                                                  \
    X(clReleaseCommandQueue, (void *))                                                             \
    X(clBuildProgram, (void *, unsigned, void *const *, const char *, void (*)(void), void *))     \
    X(clGetProgramBuildInfo, (void *, void *, FIRTH_GPU_CL_QUERY))                                 \
    X(clReleaseProgram, (void *))                                                                  \
    X(clGetKernelWorkGroupInfo, (void *, void *, FIRTH_GPU_CL_QUERY))                              \
    X(clSetKernelArg, (void *, unsigned, firth_gpu_size, const void *))                            \
    X(clReleaseKernel, (void *))                                                                   \
    X(clGetMemObjectInfo, (void *, FIRTH_GPU_CL_QUERY))                                            \
    X(clRetainMemObject, (void *))                                                                 \
    X(clReleaseMemObject, (void *))                                                                \
    X(clEnqueueMigrateMemObjects,                                                                  \
      (void *, unsigned, void *const *, firth_gpu_flags, FIRTH_GPU_CL_EVENTS))                     \
    X(clEnqueueUnmapMemObject, (void *, void *, void *, FIRTH_GPU_CL_EVENTS))                      \
    X(clEnqueueReadBuffer,                                                                         \
      (void *, void *, unsigned, firth_gpu_size, firth_gpu_size, void *, FIRTH_GPU_CL_EVENTS))     \
    X(clEnqueueWriteBuffer, (void *, void *, unsigned, firth_gpu_size, firth_gpu_size,             \
                             const void *, FIRTH_GPU_CL_EVENTS))                                   \
    X(clEnqueueCopyBuffer, (void *, void *, void *, firth_gpu_size, firth_gpu_size,                \
                            firth_gpu_size, FIRTH_GPU_CL_EVENTS))                                  \
    X(clEnqueueNDRangeKernel, (void *, void *, unsigned, const firth_gpu_size *,                   \
                               const firth_gpu_size *, const firth_gpu_size *,                     \
                               FIRTH_GPU_CL_EVENTS))                                               \
    X(clEnqueueMarkerWithWaitList, (void *, FIRTH_GPU_CL_EVENTS))                                  \
    X(clEnqueueBarrierWithWaitList, (void *, FIRTH_GPU_CL_EVENTS))                                 \
    X(clReleaseEvent, (void *))                                                                    \
    X(clFlush, (void *))                                                                           \
    X(clFinish, (void *))

/* These return what they make, and give their status last. */
#define FIRTH_GPU_CL_MAKERS(X)                                                                     \
    X(clCreateContext,                                                                             \
      (const firth_gpu_bits *, unsigned, void *const *, void (*)(void), void *, int *))            \
    X(clCreateCommandQueue, (void *, void *, firth_gpu_flags, int *))                              \
    X(clCreateProgramWithSource, (void *, unsigned, const char **, const firth_gpu_size *, int *)) \
    X(clCreateKernel, (void *, const char *, int *))                                               \
    X(clCreateBuffer, (void *, firth_gpu_flags, firth_gpu_size, void *, int *))                    \
    X(clEnqueueMapBuffer, (void *, void *, unsigned, firth_gpu_flags, firth_gpu_size,              \
                           firth_gpu_size, FIRTH_GPU_CL_EVENTS, int *))
/* clang-format on */

#define FIRTH_GPU_CL_MAKER(name, parameters) void *(*name)parameters;

typedef struct firth_gpu_opencl {
    FIRTH_GPU_CL_CALLS(FIRTH_GPU_MEMBER)
    FIRTH_GPU_CL_MAKERS(FIRTH_GPU_CL_MAKER)
    void *device, *context;
    void *queue; /* for allocating, which is no run's work */
    const char *name;
    int is_oclgrind;
} firth_gpu_opencl;

/* driver.c */
FIRTH_GPU_OWN firth_gpu_opencl *firth_gpu_cl(void);
FIRTH_GPU_OWN int firth_gpu_cl_check(int status, const char *task);

/* buffers.c */
FIRTH_GPU_OWN void firth_gpu_cl_offer_memory(firth_gpu_back_end *does);
FIRTH_GPU_OWN void *firth_gpu_cl_adopt(void *buffer); /* the address of its start */
/* NULL for an address of the host. */
FIRTH_GPU_OWN void *firth_gpu_cl_buffer(const void *address, long long *offset);

/* queues.c */
FIRTH_GPU_OWN void firth_gpu_cl_offer_work(firth_gpu_back_end *does);

#endif
