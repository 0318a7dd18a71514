/* A stream is an OpenCL queue, a signal is a marker, and a wait is a barrier. */
#include "gpu/opencl/api.h"

static int firth_gpu_cl_open_queue(firth_gpu_stream *stream) {
    const firth_gpu_opencl *cl = firth_gpu_cl();
    int status = 0;
    stream->handle = cl->clCreateCommandQueue(cl->context, cl->device, 0, &status);
    return firth_gpu_cl_check(status, "make a queue");
}

static void firth_gpu_cl_close_queue(void *queue) {
    firth_gpu_cl()->clFinish(queue);
    firth_gpu_cl()->clReleaseCommandQueue(queue);
}

static void firth_gpu_cl_free_event(void *event) {
    firth_gpu_cl()->clReleaseEvent(event);
}

/* Another queue may wait only for an event that has been flushed. */
static int firth_gpu_cl_signal(void *queue, void **event) {
    const firth_gpu_opencl *cl = firth_gpu_cl();
    if (*event) cl->clReleaseEvent(*event);
    *event = 0;
    int status = cl->clEnqueueMarkerWithWaitList(queue, 0, 0, event);
    return firth_gpu_cl_check(status ? status : cl->clFlush(queue), "signal a queue");
}

static int firth_gpu_cl_await(void *queue, void *event) {
    int status = firth_gpu_cl()->clEnqueueBarrierWithWaitList(queue, 1, &event, 0);
    return firth_gpu_cl_check(status, "make a queue wait");
}

static int firth_gpu_cl_wait(void *queue) {
    return firth_gpu_cl_check(firth_gpu_cl()->clFinish(queue), "finish the kernels");
}

static int firth_gpu_cl_set_arguments(void *kernel, const char *parameters, const char *values) {
    const firth_gpu_opencl *cl = firth_gpu_cl();
    int status = 0;
    for (unsigned index = 0; *parameters && !status; parameters++, values += 8) {
        if (*parameters != 'p') {
            status =
                cl->clSetKernelArg(kernel, index++, (firth_gpu_size)(*parameters - '0'), values);
            continue;
        }
        void *address;
        long long offset;
        __builtin_memcpy(&address, values, sizeof address);
        void *buffer = firth_gpu_cl_buffer(address, &offset);
        status = cl->clSetKernelArg(kernel, index++, sizeof buffer, &buffer);
        if (!status) status = cl->clSetKernelArg(kernel, index++, sizeof offset, &offset);
    }
    return status;
}

static int firth_gpu_cl_launch(firth_gpu_run *run, void *queue, int number, firth_gpu_grid *grid) {
    const firth_gpu_kernel *kernel = &run->module->code->kernels[number];
    void *handle = run->module->functions[number].handle;
    firth_gpu_size all[3], group[3];
    for (int axis = 0; axis < 3; axis++) {
        group[axis] = grid->threads[axis];
        all[axis] = group[axis] * grid->blocks[axis];
    }
    firth_gpu_lock(&run->module->launching);
    int status = firth_gpu_cl_set_arguments(handle, kernel->parameters, (const char *)(grid + 1));
    if (!status)
        status = firth_gpu_cl()->clEnqueueNDRangeKernel(queue, handle, 3, 0, all, group, 0, 0, 0);
    firth_gpu_unlock(&run->module->launching);
    if (!status) return 1;
    char task[256];
    __builtin_snprintf(task, sizeof task, "launch %s", kernel->name);
    return firth_gpu_cl_check(status, task);
}

static int firth_gpu_cl_copy(void *queue, const firth_gpu_transfer *transfer) {
    const firth_gpu_opencl *cl = firth_gpu_cl();
    long long to_offset, from_offset;
    void *to = firth_gpu_cl_buffer(transfer->to.address, &to_offset);
    void *from = firth_gpu_cl_buffer(transfer->from.address, &from_offset);
    firth_gpu_size to_at = (firth_gpu_size)to_offset, from_at = (firth_gpu_size)from_offset;
    firth_gpu_size bytes = (firth_gpu_size)transfer->bytes;
    int status;
    if (transfer->to.side == FIRTH_GPU_ON_HOST)
        status =
            cl->clEnqueueReadBuffer(queue, from, 0, from_at, bytes, transfer->to.address, 0, 0, 0);
    else if (transfer->from.side == FIRTH_GPU_ON_HOST)
        status =
            cl->clEnqueueWriteBuffer(queue, to, 0, to_at, bytes, transfer->from.address, 0, 0, 0);
    else
        status = cl->clEnqueueCopyBuffer(queue, from, to, from_at, to_at, bytes, 0, 0, 0);
    return firth_gpu_cl_check(status, "copy an array");
}

static int firth_gpu_cl_play(firth_gpu_run *run) {
    return firth_gpu_perform(run) &&
           firth_gpu_cl_check(firth_gpu_cl()->clFlush(run->streams[0].handle), "start the kernels");
}

FIRTH_GPU_OWN void firth_gpu_cl_offer_work(firth_gpu_back_end *does) {
    does->open_stream = firth_gpu_cl_open_queue;
    does->close_stream = firth_gpu_cl_close_queue;
    does->free_event = firth_gpu_cl_free_event;
    does->signal = firth_gpu_cl_signal;
    does->await = firth_gpu_cl_await;
    does->wait = firth_gpu_cl_wait;
    does->launch = firth_gpu_cl_launch;
    does->copy = firth_gpu_cl_copy;
    does->play = firth_gpu_cl_play;
}
