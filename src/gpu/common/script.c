/* The work that a run has put off. Each script starts and ends on the stream 0, even inside a fork.
 * So it can be one CUDA graph, it comes after all of the last, and there is one stream to wait for.
 */
#include "gpu/common/state.h"

/* Beyond this the device would idle for too long while the host notes steps. */
enum { FIRTH_GPU_MOST_WORK = 256 };

/* Adds a step on the current stream, and returns its details, which are zeros. */
FIRTH_GPU_OWN void *firth_gpu_note(firth_gpu_run *run, int kind, int number, firth_gpu_size bytes) {
    int is_work = kind != FIRTH_GPU_SIGNAL && kind != FIRTH_GPU_AWAIT;
    if (is_work && run->work == FIRTH_GPU_MOST_WORK && !firth_gpu_flush(run)) return 0;
    int size = (int)(sizeof(firth_gpu_step) + bytes);
    if (!FIRTH_GPU_FIT(run->script, run->script.count + size)) return 0;
    firth_gpu_step *step = (firth_gpu_step *)(run->script.items + run->script.count);
    __builtin_memset(step, 0, (firth_gpu_size)size);
    step->kind = kind;
    step->stream = run->stream;
    step->number = number;
    step->bytes = size;
    run->script.count += size;
    run->work += is_work;
    if (run->stream > run->sides) run->sides = run->stream;
    return step + 1;
}

static int firth_gpu_take_step(firth_gpu_run *run, firth_gpu_step *step) {
    const firth_gpu_back_end *does = &run->device->does;
    void *stream = run->streams[step->stream].handle, *details = step + 1;
    switch (step->kind) {
    case FIRTH_GPU_LAUNCH:
        return does->launch(run, stream, step->number, (firth_gpu_grid *)details);
    case FIRTH_GPU_MULTIPLY:
        return does->multiply(run, stream, (firth_gpu_multiplication *)details);
    case FIRTH_GPU_COPY: return does->copy(stream, (firth_gpu_transfer *)details);
    case FIRTH_GPU_SIGNAL: return does->signal(stream, &run->events.items[step->number]);
    default: return does->await(stream, run->events.items[step->number]);
    }
}

FIRTH_GPU_OWN int firth_gpu_perform(firth_gpu_run *run) {
    const firth_gpu_back_end *does = &run->device->does;
    firth_gpu_stream *streams = run->streams;
    if (run->sides && !does->signal(streams[0].handle, &streams[0].event)) return 0;
    for (int i = 1; i <= run->sides; i++)
        if (!does->await(streams[i].handle, streams[0].event)) return 0;
    for (int at = 0; at < run->script.count;) {
        firth_gpu_step *step = (firth_gpu_step *)(run->script.items + at);
        if (!firth_gpu_take_step(run, step)) return 0;
        at += step->bytes;
    }
    for (int i = 1; i <= run->sides; i++)
        if (!does->signal(streams[i].handle, &streams[i].event) ||
            !does->await(streams[0].handle, streams[i].event))
            return 0;
    return 1;
}

FIRTH_GPU_OWN int firth_gpu_flush(firth_gpu_run *run) {
    if (run->work && !run->device->does.play(run)) return 0;
    run->is_busy |= run->work > 0;
    run->script.count = run->events.count = run->work = run->sides = 0;
    run->scripts++;
    return 1;
}

FIRTH_GPU_OWN int firth_gpu_finish(firth_gpu_run *run) {
    if (!firth_gpu_flush(run)) return 0;
    if (run->is_busy && !run->device->does.wait(run->streams[0].handle)) return 0;
    run->is_busy = 0;
    firth_gpu_deliver(run);
    return 1;
}
