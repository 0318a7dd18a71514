/* The start and end of a run, and the table of calls. */
#include "gpu/common/state.h"

static void firth_gpu_free_run(firth_gpu_run *run) {
    const firth_gpu_back_end *does = &run->device->does;
    for (int i = 0; i < FIRTH_GPU_STREAMS; i++)
        if (run->streams[i].handle) does->close_stream(run->streams[i].handle);
    for (int i = 0; i < FIRTH_GPU_STREAMS; i++)
        if (run->streams[i].event) does->free_event(run->streams[i].event);
    for (int i = 0; i < run->events.room; i++)
        if (run->events.items[i]) does->free_event(run->events.items[i]);
    if (does->clear) does->clear(run);
    if (run->staging) does->unpin(run->staging, run->staging_handle);
    firth_gpu_free_blocks(run);
    __builtin_free(run->ranges.items);
    __builtin_free(run->addresses.items);
    __builtin_free(run->deliveries.items);
    __builtin_free(run->script.items);
    __builtin_free(run->events.items);
    __builtin_free(run->forks.items);
    __builtin_free(run->tasks.items);
    __builtin_free(run);
}

FIRTH_GPU_OWN void firth_gpu_free_idle_runs(firth_gpu_module *module) {
    while (module->idle) {
        firth_gpu_run *run = module->idle;
        module->idle = run->next_idle;
        firth_gpu_free_run(run);
    }
}

static firth_gpu_run *firth_gpu_find_run(firth_gpu_device *device, firth_gpu_module *module) {
    firth_gpu_lock(&device->pooling);
    firth_gpu_run *run = module->idle;
    if (run) module->idle = run->next_idle;
    firth_gpu_unlock(&device->pooling);
    if (run || !(run = (firth_gpu_run *)firth_gpu_zeros(sizeof *run))) return run;
    run->device = device;
    run->module = module;
    run->is_sound = device->does.open_stream(&run->streams[0]);
    return run;
}

FIRTH_GPU_OWN firth_gpu_run *firth_gpu_begin(firth_gpu_code *code) {
    firth_gpu_last_trouble()->cause = 0;
    firth_gpu_device *device = firth_gpu_device_for(code->api);
    if (!device || !device->does.enter()) return 0;
    firth_gpu_module *module = firth_gpu_module_for(device, code);
    firth_gpu_run *run = module ? firth_gpu_find_run(device, module) : 0;
    if (firth_gpu_is_sound(run) &&
        (!device->does.follow_caller || device->does.follow_caller(&run->streams[0])))
        return run;
    if (run) firth_gpu_free_run(run);
    device->does.leave();
    return 0;
}

static void firth_gpu_make_idle(firth_gpu_run *run) {
    firth_gpu_return_blocks(run);
    for (int i = 0; i < FIRTH_GPU_STREAMS; i++)
        run->streams[i].workspace.bytes = run->streams[i].bias.bytes = 0;
    run->ranges.count = run->uploaded = run->is_host_behind = 0;
    run->forks.count = run->tasks.count = run->stream = 0;
    run->calls++;
    firth_gpu_lock(&run->device->pooling);
    run->next_idle = run->module->idle;
    run->module->idle = run;
    firth_gpu_unlock(&run->device->pooling);
}

/* A run that has failed is in no known state, so none of it is used again. */
FIRTH_GPU_OWN int firth_gpu_conclude(firth_gpu_run *run) {
    if (!run) return 0;
    firth_gpu_device *device = run->device;
    int is_sound = run->is_sound && firth_gpu_finish(run);
    if (is_sound)
        firth_gpu_make_idle(run);
    else
        firth_gpu_free_run(run);
    device->does.leave();
    return is_sound;
}

static int firth_gpu_end(firth_gpu_run *run, int status) {
    if (status == 0) firth_gpu_to_host(run);
    if (firth_gpu_conclude(run)) return status;
    firth_gpu_notice(0);
    return FIRTH_GPU_FAILED;
}

static int firth_gpu_has_failed(const firth_gpu_run *run) {
    return !firth_gpu_is_sound(run);
}

static const firth_gpu_calls firth_gpu_table = {
    firth_gpu_begin,     firth_gpu_end,          firth_gpu_has_failed, firth_gpu_unload,
    firth_gpu_reserve,   firth_gpu_weights,      firth_gpu_forget,     firth_gpu_share,
    firth_gpu_upload,    firth_gpu_address,      firth_gpu_to_host,    firth_gpu_to_device,
    firth_gpu_is_on_any, firth_gpu_require_host, firth_gpu_copy_now,   firth_gpu_launch,
    firth_gpu_multiply,  firth_gpu_start_fork,   firth_gpu_choose,     firth_gpu_signal,
    firth_gpu_await,     firth_gpu_join,         firth_gpu_failure,    firth_gpu_notice,
};

#ifndef FIRTH_GPU_ONLY
const firth_gpu_calls *firth_gpu_runtime(void) {
    return &firth_gpu_table;
}
#endif
