// Loaded before the real OpenCL, this counts its calls and objects, and fails them on request.
#define CL_TARGET_OPENCL_VERSION 120
#include "faults.h"

#include <CL/cl.h>
#include <dlfcn.h>

#define REAL(name) ((decltype(&name))dlsym(RTLD_NEXT, #name))

#define FALLIBLE(name, parameters, ...)                                                            \
    cl_int name parameters {                                                                       \
        FALLIBLE_CALL(cl_int);                                                                     \
        return REAL(name)(__VA_ARGS__);                                                            \
    }

#define MAKES(Object, name, parameters, ...)                                                       \
    Object name parameters {                                                                       \
        COUNTED_CALL();                                                                            \
        if ((*status = requested_fault(#name))) return nullptr;                                    \
        Object made = REAL(name)(__VA_ARGS__, status);                                             \
        add_to_count("live", made != nullptr);                                                     \
        return made;                                                                               \
    }

#define COUNTS(Object, name, change)                                                               \
    cl_int name(Object object) {                                                                   \
        COUNTED_CALL();                                                                            \
        add_to_count("live", change);                                                              \
        return REAL(name)(object);                                                                 \
    }

#define EVENTS cl_uint count, const cl_event *events, cl_event *event

// clang-format off
MAKES(cl_command_queue, clCreateCommandQueue,
      (cl_context c, cl_device_id d, cl_command_queue_properties p, cl_int *status), c, d, p)
MAKES(cl_program, clCreateProgramWithSource,
      (cl_context c, cl_uint n, const char **s, const size_t *l, cl_int *status), c, n, s, l)
MAKES(cl_kernel, clCreateKernel, (cl_program p, const char *name, cl_int *status), p, name)
MAKES(cl_mem, clCreateBuffer,
      (cl_context c, cl_mem_flags f, size_t n, void *host, cl_int *status), c, f, n, host)

COUNTS(cl_mem, clRetainMemObject, 1)
COUNTS(cl_mem, clReleaseMemObject, -1)
COUNTS(cl_command_queue, clReleaseCommandQueue, -1)
COUNTS(cl_program, clReleaseProgram, -1)
COUNTS(cl_kernel, clReleaseKernel, -1)
COUNTS(cl_event, clReleaseEvent, -1)

FALLIBLE(clGetDeviceIDs,
         (cl_platform_id p, cl_device_type t, cl_uint n, cl_device_id *d, cl_uint *found),
         p, t, n, d, found)
FALLIBLE(clSetKernelArg, (cl_kernel k, cl_uint i, size_t n, const void *value), k, i, n, value)
FALLIBLE(clEnqueueNDRangeKernel,
         (cl_command_queue q, cl_kernel k, cl_uint rank, const size_t *first, const size_t *all,
          const size_t *group, EVENTS), q, k, rank, first, all, group, count, events, event)
FALLIBLE(clEnqueueReadBuffer,
         (cl_command_queue q, cl_mem m, cl_bool b, size_t at, size_t n, void *to, EVENTS),
         q, m, b, at, n, to, count, events, event)
FALLIBLE(clEnqueueWriteBuffer,
         (cl_command_queue q, cl_mem m, cl_bool b, size_t at, size_t n, const void *from, EVENTS),
         q, m, b, at, n, from, count, events, event)
FALLIBLE(clEnqueueMigrateMemObjects,
         (cl_command_queue q, cl_uint n, const cl_mem *m, cl_mem_migration_flags f, EVENTS),
         q, n, m, f, count, events, event)
FALLIBLE(clEnqueueBarrierWithWaitList, (cl_command_queue q, EVENTS), q, count, events, event)
FALLIBLE(clFlush, (cl_command_queue q), q)
// clang-format on

cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, EVENTS) {
    FALLIBLE_CALL(cl_int);
    add_to_count("live", 1);
    return REAL(clEnqueueMarkerWithWaitList)(queue, count, events, event);
}

// A fault is found by waiting.
cl_int clFinish(cl_command_queue queue) {
    cl_int result = REAL(clFinish)(queue);
    FALLIBLE_CALL(cl_int);
    return result;
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t room, void *value,
                       size_t *bytes) {
    cl_int status = REAL(clGetDeviceInfo)(device, what, room, value, bytes);
    if (what == CL_DEVICE_DOUBLE_FP_CONFIG && setting("EMULATED_NO_DOUBLES", 0))
        *(cl_device_fp_config *)value = 0;
    return status;
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                cl_kernel_work_group_info what, size_t room, void *value,
                                size_t *bytes) {
    cl_int status = REAL(clGetKernelWorkGroupInfo)(kernel, device, what, room, value, bytes);
    if (what == CL_KERNEL_WORK_GROUP_SIZE)
        *(size_t *)value = setting("EMULATED_THREADS", *(size_t *)value);
    return status;
}
