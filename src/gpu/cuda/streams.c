/* CUDA's streams and events, and the work on them. */
#include "gpu/cuda/api.h"

/* While a blocking stream is captured, no thread could use the default stream. */
static int firth_gpu_cu_open_stream(firth_gpu_stream *stream) {
    int status = firth_gpu_cu()->cuStreamCreate(&stream->handle, FIRTH_GPU_CU_STREAM_NON_BLOCKING);
    return firth_gpu_cu_check(status, "make a stream");
}

static void firth_gpu_cu_close_stream(void *stream) {
    firth_gpu_cu()->cuStreamSynchronize(stream);
    firth_gpu_cu()->cuStreamDestroy_v2(stream);
}

static void firth_gpu_cu_free_event(void *event) {
    firth_gpu_cu()->cuEventDestroy_v2(event);
}

static int firth_gpu_cu_signal(void *stream, void **event) {
    const firth_gpu_cuda *cu = firth_gpu_cu();
    int status = *event ? 0 : cu->cuEventCreate(event, FIRTH_GPU_CU_EVENT_DISABLE_TIMING);
    return firth_gpu_cu_check(status ? status : cu->cuEventRecord(*event, stream),
                              "record an event");
}

static int firth_gpu_cu_await(void *stream, void *event) {
    return firth_gpu_cu_check(firth_gpu_cu()->cuStreamWaitEvent(stream, event, 0),
                              "wait for an event");
}

static int firth_gpu_cu_wait(void *stream) {
    return firth_gpu_cu_check(firth_gpu_cu()->cuStreamSynchronize(stream), "finish the kernels");
}

/* To these entry points, the stream 0 is the legacy default one. */
static int firth_gpu_cu_follow_caller(firth_gpu_stream *stream) {
    return firth_gpu_cu_signal(0, &stream->event) &&
           firth_gpu_cu_await(stream->handle, stream->event);
}

static int firth_gpu_cu_launch(firth_gpu_run *run, void *stream, int number, firth_gpu_grid *grid) {
    const firth_gpu_kernel *kernel = &run->module->code->kernels[number];
    int count = (int)__builtin_strlen(kernel->parameters);
    if (!FIRTH_GPU_FIT(run->arguments, count)) return 0;
    for (int i = 0; i < count; i++)
        run->arguments.items[i] = (char *)(grid + 1) + 8 * i;
    int status = firth_gpu_cu()->cuLaunchKernel(
        run->module->functions[number].handle, grid->blocks[0], grid->blocks[1], grid->blocks[2],
        grid->threads[0], grid->threads[1], grid->threads[2], 0, stream, run->arguments.items, 0);
    if (!status) return 1;
    char task[256];
    __builtin_snprintf(task, sizeof task, "launch %s", kernel->name);
    return firth_gpu_cu_check(status, task);
}

static int firth_gpu_cu_copy(void *stream, const firth_gpu_transfer *transfer) {
    int status = firth_gpu_cu()->cuMemcpyAsync(transfer->to.address, transfer->from.address,
                                               (firth_gpu_size)transfer->bytes, stream);
    return firth_gpu_cu_check(status, "copy an array");
}

static void firth_gpu_cu_clear(firth_gpu_run *run) {
    firth_gpu_cu_free_graphs(run);
    firth_gpu_lt_free_methods(run);
    __builtin_free(run->arguments.items);
}

FIRTH_GPU_OWN void firth_gpu_cu_offer_work(firth_gpu_back_end *does) {
    does->open_stream = firth_gpu_cu_open_stream;
    does->close_stream = firth_gpu_cu_close_stream;
    does->free_event = firth_gpu_cu_free_event;
    does->signal = firth_gpu_cu_signal;
    does->await = firth_gpu_cu_await;
    does->wait = firth_gpu_cu_wait;
    does->launch = firth_gpu_cu_launch;
    does->copy = firth_gpu_cu_copy;
    does->play = firth_gpu_cu_play;
    does->follow_caller = firth_gpu_cu_follow_caller;
    does->measure = firth_gpu_lt_measure;
    does->multiply = firth_gpu_lt_multiply;
    does->clear = firth_gpu_cu_clear;
}
