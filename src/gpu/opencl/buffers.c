/* OpenCL 1.2 has buffers and no addresses, so these are made up. From the top, one holds the bits
 * 01, which no address of a host does, the number of a buffer, and an offset. The buffer starts in
 * the middle of the offsets, since an array's element 0 may lie before it. */
#include "gpu/opencl/api.h"

enum { FIRTH_GPU_CL_OFFSET_BITS = 46, FIRTH_GPU_CL_BUFFERS = 1 << 16 };
#define FIRTH_GPU_CL_REACH (1LL << (FIRTH_GPU_CL_OFFSET_BITS - 1))

static struct {
    firth_gpu_mutex lock;
    void *buffers[FIRTH_GPU_CL_BUFFERS];
    int users[FIRTH_GPU_CL_BUFFERS];
    int count; /* of the numbers that were ever used */
} firth_gpu_cl_known;

static int firth_gpu_cl_number(const void *address) {
    unsigned long long bits = (firth_gpu_bits)address;
    return bits >> 62 == 1 ? (int)((bits >> FIRTH_GPU_CL_OFFSET_BITS) % FIRTH_GPU_CL_BUFFERS) : -1;
}

FIRTH_GPU_OWN void *firth_gpu_cl_buffer(const void *address, long long *offset) {
    int number = firth_gpu_cl_number(address);
    *offset = 0;
    if (number < 0) return 0;
    *offset = (long long)(firth_gpu_bits)address % (2 * FIRTH_GPU_CL_REACH) - FIRTH_GPU_CL_REACH;
    return firth_gpu_cl_known.buffers[number];
}

/* A buffer has one number, so that tests for overlap hold. Each use owns a reference. */
static void *firth_gpu_cl_register(void *buffer) {
    firth_gpu_lock(&firth_gpu_cl_known.lock);
    int number = firth_gpu_cl_known.count;
    for (int i = firth_gpu_cl_known.count - 1; i >= 0; i--) {
        int is_same = firth_gpu_cl_known.buffers[i] == buffer;
        if (is_same || !firth_gpu_cl_known.users[i]) number = i;
        if (is_same) break;
    }
    if (number < FIRTH_GPU_CL_BUFFERS && !firth_gpu_cl_known.users[number]++) {
        firth_gpu_cl_known.buffers[number] = buffer;
        firth_gpu_cl_known.count += number == firth_gpu_cl_known.count;
    }
    firth_gpu_unlock(&firth_gpu_cl_known.lock);
    if (number < FIRTH_GPU_CL_BUFFERS)
        return firth_gpu_offset(0, (1LL << 62) + (2LL * number + 1) * FIRTH_GPU_CL_REACH);
    firth_gpu_cl()->clReleaseMemObject(buffer);
    firth_gpu_describe(FIRTH_GPU_FULL, "out of device memory: %d OpenCL buffers are in use",
                       number);
    return 0;
}

static void firth_gpu_cl_release(void *address) {
    int number = firth_gpu_cl_number(address);
    firth_gpu_lock(&firth_gpu_cl_known.lock);
    void *buffer = firth_gpu_cl_known.buffers[number];
    if (!--firth_gpu_cl_known.users[number]) firth_gpu_cl_known.buffers[number] = 0;
    firth_gpu_unlock(&firth_gpu_cl_known.lock);
    firth_gpu_cl()->clReleaseMemObject(buffer);
}

FIRTH_GPU_OWN void *firth_gpu_cl_adopt(void *buffer) {
    const firth_gpu_opencl *cl = firth_gpu_cl();
    void *context = 0;
    cl->clGetMemObjectInfo(buffer, FIRTH_GPU_CL_MEM_CONTEXT, sizeof context, &context, 0);
    if (context != cl->context) {
        firth_gpu_describe(FIRTH_GPU_MISUSED, "the OpenCL buffer belongs to another context");
        return 0;
    }
    if (!firth_gpu_cl_check(cl->clRetainMemObject(buffer), "hold a buffer")) return 0;
    return firth_gpu_cl_register(buffer);
}

static int firth_gpu_cl_has_room(int status, long long bytes) {
    if (status != FIRTH_GPU_CL_MEM_OBJECT_ALLOCATION_FAILURE &&
        status != FIRTH_GPU_CL_OUT_OF_RESOURCES && status != FIRTH_GPU_CL_INVALID_BUFFER_SIZE)
        return firth_gpu_cl_check(status, "allocate");
    return firth_gpu_fail(FIRTH_GPU_FULL, "out of device memory: %s has no room for %lld bytes%s",
                          firth_gpu_cl()->name, bytes,
                          status == FIRTH_GPU_CL_INVALID_BUFFER_SIZE ? " in one buffer" : "");
}

/* A driver may allocate only at the first use, when idle blocks could no longer be given back. */
static void *firth_gpu_cl_allocate(long long bytes) {
    const firth_gpu_opencl *cl = firth_gpu_cl();
    int status = 0;
    void *buffer = cl->clCreateBuffer(cl->context, FIRTH_GPU_CL_MEM_READ_WRITE,
                                      (firth_gpu_size)bytes, 0, &status);
    if (!status)
        status = cl->clEnqueueMigrateMemObjects(
            cl->queue, 1, &buffer, FIRTH_GPU_CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 0, 0, 0);
    if (!status) status = cl->clFinish(cl->queue);
    if (firth_gpu_cl_has_room(status, bytes)) return firth_gpu_cl_register(buffer);
    if (buffer) cl->clReleaseMemObject(buffer);
    return 0;
}

/* Oclgrind goes over every byte of every buffer after each kernel, so it gets no buffer here. */
static void *firth_gpu_cl_pin(long long bytes, void **handle) {
    const firth_gpu_opencl *cl = firth_gpu_cl();
    *handle = 0;
    if (cl->is_oclgrind) return firth_gpu_zeros(bytes);
    int status = 0;
    void *memory = 0;
    *handle = cl->clCreateBuffer(cl->context,
                                 FIRTH_GPU_CL_MEM_READ_WRITE | FIRTH_GPU_CL_MEM_ALLOC_HOST_PTR,
                                 (firth_gpu_size)bytes, 0, &status);
    if (!status)
        memory = cl->clEnqueueMapBuffer(cl->queue, *handle, 1,
                                        FIRTH_GPU_CL_MAP_READ | FIRTH_GPU_CL_MAP_WRITE, 0,
                                        (firth_gpu_size)bytes, 0, 0, 0, &status);
    if (firth_gpu_cl_has_room(status, bytes)) return memory;
    if (*handle) cl->clReleaseMemObject(*handle);
    return 0;
}

static void firth_gpu_cl_unpin(void *memory, void *handle) {
    const firth_gpu_opencl *cl = firth_gpu_cl();
    if (!handle) {
        __builtin_free(memory);
        return;
    }
    cl->clEnqueueUnmapMemObject(cl->queue, handle, memory, 0, 0, 0);
    cl->clFinish(cl->queue);
    cl->clReleaseMemObject(handle);
}

static firth_gpu_place firth_gpu_cl_locate(const void *address) {
    firth_gpu_place place = {(char *)address, FIRTH_GPU_ON_HOST, 0};
    if (firth_gpu_cl_number(address) >= 0) place.side = FIRTH_GPU_ON_DEVICE;
    return place;
}

FIRTH_GPU_OWN void firth_gpu_cl_offer_memory(firth_gpu_back_end *does) {
    does->allocate = firth_gpu_cl_allocate;
    does->release = firth_gpu_cl_release;
    does->pin = firth_gpu_cl_pin;
    does->unpin = firth_gpu_cl_unpin;
    does->locate = firth_gpu_cl_locate;
}
