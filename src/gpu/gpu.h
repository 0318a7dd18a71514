/* What the library itself asks of a GPU. `api` is FIRTH_GPU_CUDA or FIRTH_GPU_OPENCL.
 *
 * A process has one device for each, found when it is first needed. Any thread may make any of
 * these calls, beside any runs. Each waits until its work is done, as runs do, so what it wrote
 * needs no stream to be read. On CUDA all work comes after whatever was given to the legacy default
 * stream, which is DLPack's stream 1. Exhausted device memory is FIRTH_NO_MEMORY. */
#ifndef FIRTH_GPU_GPU_H
#define FIRTH_GPU_GPU_H

#include "base/status.h"
#include "gpu/calls.h"

#include <stdint.h>

/* What loaded code's `firth_gpu` must point to. */
const firth_gpu_calls *firth_gpu_runtime(void);

typedef struct firth_gpu_facts {
    const char *name;
    int ordinal;       /* DLPack's device_id */
    int capability;    /* CUDA's, as in sm_90; else 0 */
    void *context;     /* a CUcontext or a cl_context */
    bool is_makeshift; /* it is no GPU, and was not asked for */
} firth_gpu_facts;

/* Fails if there is no driver or no device. `facts` may be NULL. */
firth_status firth_gpu_find(int api, firth_gpu_facts *facts, firth_error *error);

/* Around a call of loaded code, on its thread. The second fails if a run did in between, or if a
 * region fell back to its own loops, which is FIRTH_UNSUPPORTED where a test on entry caused it. */
void firth_gpu_watch(void);
firth_status firth_gpu_verdict(firth_error *error);

/* Until the verdict, a region on this thread calls `leave` where it would start its own loops. */
void firth_gpu_escape_by(void (*leave)(void *way_out), void *way_out);

/* dlclose, for any library that may have been lent the runtime. */
void firth_gpu_close_library(void *handle);

/* Memory that outlives runs. It is aligned to 256 bytes, and not NULL even for 0 bytes. */
firth_status firth_gpu_allocate(int api, int64_t bytes, void **address, firth_error *error);
void firth_gpu_free(int api, void *address); /* which may be NULL */

/* Between any two addresses, on a stream of its own. */
firth_status firth_gpu_copy(int api, void *to, const void *from, int64_t bytes, firth_error *error);

/* Repeats the host's pattern over that many bytes of the device. */
firth_status firth_gpu_fill(int api, void *to, int64_t bytes, const void *pattern,
                            int64_t pattern_bytes, firth_error *error);

/* Whether the address is in a GPU's memory, and whether that is CUDA's managed kind, which the host
 * can use too. They load no driver: before the device is found, the answer is no. */
bool firth_gpu_holds(int api, const void *address);
bool firth_gpu_is_managed(int api, const void *address);

/* Host memory that the device copies from and to at full speed. */
typedef struct firth_gpu_pinned {
    void *data, *handle;
} firth_gpu_pinned;

firth_status firth_gpu_pin(int api, int64_t bytes, firth_gpu_pinned *memory, firth_error *error);
void firth_gpu_unpin(int api, firth_gpu_pinned memory); /* which may be all NULL */

/* The address of a place in a cl_mem, which must be of the device's context. It holds the buffer
 * until it is given to firth_gpu_free. */
firth_status firth_gpu_adopt_buffer(void *buffer, int64_t offset, void **address,
                                    firth_error *error);

/* The cl_mem that an address on the OpenCL device lies in, and where. */
void *firth_gpu_buffer_at(const void *address, long long *offset);

#endif
