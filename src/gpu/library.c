/* The library's own use of the runtime, which built code does not carry. */
#include "gpu/gpu.h"

#include "gpu/opencl/api.h"
#include "gpu/spares.h"

#include <dlfcn.h>
#include <stdio.h>

static firth_status report(const firth_gpu_trouble *trouble, firth_location where,
                           firth_error *error) {
    static const firth_status statuses[] = {
        [FIRTH_GPU_BROKEN] = FIRTH_SYSTEM_ERROR,
        [FIRTH_GPU_FULL] = FIRTH_NO_MEMORY,
        [FIRTH_GPU_UNABLE] = FIRTH_UNSUPPORTED,
        [FIRTH_GPU_MISUSED] = FIRTH_BAD_INPUT,
    };
    return firth_fail(error, where, statuses[trouble->cause], "%s", trouble->reason);
}

static firth_status report_last(firth_error *error) {
    firth_status status = report(firth_gpu_last_trouble(), FIRTH_NOWHERE, error);
    firth_gpu_last_trouble()->cause = 0;
    return status;
}

firth_status firth_gpu_find(int api, firth_gpu_facts *facts, firth_error *error) {
    const firth_gpu_device *device = firth_gpu_device_for(api);
    if (!device) return report_last(error);
    if (facts)
        *facts = (firth_gpu_facts){device->name, device->ordinal, device->capability,
                                   device->context, device->is_makeshift};
    return FIRTH_OK;
}

/* Failures of loaded code */

typedef struct incident {
    firth_gpu_trouble trouble;
    char place[512];
} incident;

static _Thread_local incident watched;
static _Thread_local struct {
    bool is_on;
    void (*leave)(void *way_out);
    void *way_out;
} watch;

/* Loaded code may start threads of its own. What befalls them fails the next call to return. */
static incident stray;
static firth_gpu_mutex stray_lock;

/* The first failure counts, and the place of the region that it then made fall back. */
static void record(incident *first, const char *place) {
    static const firth_gpu_trouble refusal = {
        FIRTH_GPU_UNABLE, "these loops cannot run on the GPU with these arguments, since their "
                          "arrays overlap or another test on entry failed"};
    const firth_gpu_trouble *last = firth_gpu_last_trouble();
    if (!first->trouble.cause) {
        first->trouble = last->cause ? *last : refusal;
        first->place[0] = '\0';
    }
    if (place && !first->place[0]) snprintf(first->place, sizeof first->place, "%s", place);
}

void firth_gpu_notice(const char *place) {
    if (watch.is_on) {
        record(&watched, place);
    } else if (place) {
        firth_gpu_lock(&stray_lock);
        record(&stray, place);
        firth_gpu_unlock(&stray_lock);
    }
    if (!place) return;
    firth_gpu_last_trouble()->cause = 0;
    if (watch.leave) watch.leave(watch.way_out);
}

void firth_gpu_escape_by(void (*leave)(void *way_out), void *way_out) {
    watch.leave = leave;
    watch.way_out = way_out;
}

void firth_gpu_watch(void) {
    watch.is_on = true;
    watched.trouble.cause = firth_gpu_last_trouble()->cause = 0;
}

static firth_status report_incident(incident *first, firth_error *error) {
    if (!first->trouble.cause) return FIRTH_OK;
    firth_location where = {.file = first->place[0] ? first->place : NULL};
    firth_status status = report(&first->trouble, where, error);
    first->trouble.cause = 0;
    return status;
}

firth_status firth_gpu_verdict(firth_error *error) {
    watch.is_on = false;
    watch.leave = NULL;
    firth_gpu_lock(&stray_lock);
    if (!watched.trouble.cause && stray.trouble.cause) watched = stray;
    stray.trouble.cause = 0;
    firth_gpu_unlock(&stray_lock);
    return report_incident(&watched, error);
}

/* Unloading */

static _Thread_local struct {
    bool is_on;
    firth_gpu_module *retired;
} closing;

void firth_gpu_retire(firth_gpu_module *module) {
    if (closing.is_on) {
        module->next_retired = closing.retired;
        closing.retired = module;
        return;
    }
    const firth_gpu_device *device = module->device;
    firth_gpu_remove(module);
    if (!device->does.enter()) return;
    firth_gpu_free_spares(device);
    device->does.leave();
}

/* Destructors hold the dynamic loader's lock, so they must not wait for a driver: its threads load
 * libraries too. */
void firth_gpu_close_library(void *handle) {
    closing.is_on = true;
    dlclose(handle);
    closing.is_on = false;
    for (firth_gpu_module *module; (module = closing.retired);) {
        closing.retired = module->next_retired;
        firth_gpu_retire(module);
    }
}

/* Memory */

static firth_gpu_run *begin_chore(int api) {
    static firth_gpu_code no_kernels[] = {{.api = FIRTH_GPU_OPENCL}, {.api = FIRTH_GPU_CUDA}};
    return firth_gpu_begin(&no_kernels[api == FIRTH_GPU_CUDA]);
}

static firth_status end_chore(firth_gpu_run *run, firth_error *error) {
    return firth_gpu_conclude(run) ? FIRTH_OK : report_last(error);
}

/* NULL if there is nothing left to free, as in a forked child or at exit. */
static firth_gpu_device *enter_if_open(int api) {
    firth_gpu_device *device = firth_gpu_if_open(api);
    return device && device->does.enter() ? device : NULL;
}

firth_status firth_gpu_allocate(int api, int64_t bytes, void **address, firth_error *error) {
    firth_gpu_run *run = begin_chore(api);
    *address = run ? firth_gpu_take_spare(run->device, bytes) : NULL;
    if (run && !*address) *address = firth_gpu_obtain(run, bytes);
    if (run) run->is_sound = *address != NULL;
    return end_chore(run, error);
}

void firth_gpu_free(int api, void *address) {
    firth_gpu_device *device = address ? enter_if_open(api) : NULL;
    if (!device) return;
    firth_gpu_keep_or_release(device, address);
    device->does.leave();
}

firth_status firth_gpu_copy(int api, void *to, const void *from, int64_t bytes,
                            firth_error *error) {
    firth_gpu_run *run = begin_chore(api);
    firth_gpu_copy_now(run, to, from, bytes);
    return end_chore(run, error);
}

/* Only the pattern crosses to the device, which then doubles what it has. */
firth_status firth_gpu_fill(int api, void *to, int64_t bytes, const void *pattern,
                            int64_t pattern_bytes, firth_error *error) {
    firth_gpu_run *run = begin_chore(api);
    firth_gpu_copy_now(run, to, pattern, firth_gpu_least(bytes, pattern_bytes));
    for (int64_t done = pattern_bytes; done < bytes; done *= 2)
        firth_gpu_copy_now(run, firth_gpu_offset(to, done), to,
                           firth_gpu_least(done, bytes - done));
    return end_chore(run, error);
}

bool firth_gpu_holds(int api, const void *address) {
    return firth_gpu_side_of(firth_gpu_if_open(api), address) != FIRTH_GPU_ON_HOST;
}

bool firth_gpu_is_managed(int api, const void *address) {
    return firth_gpu_side_of(firth_gpu_if_open(api), address) == FIRTH_GPU_ON_BOTH;
}

firth_status firth_gpu_pin(int api, int64_t bytes, firth_gpu_pinned *memory, firth_error *error) {
    firth_gpu_run *run = begin_chore(api);
    *memory = (firth_gpu_pinned){0};
    if (run) {
        memory->data = run->device->does.pin(bytes ? bytes : 1, &memory->handle);
        run->is_sound = memory->data != NULL;
    }
    return end_chore(run, error);
}

void firth_gpu_unpin(int api, firth_gpu_pinned memory) {
    const firth_gpu_device *device = memory.data ? enter_if_open(api) : NULL;
    if (!device) return;
    device->does.unpin(memory.data, memory.handle);
    device->does.leave();
}

firth_status firth_gpu_adopt_buffer(void *buffer, int64_t offset, void **address,
                                    firth_error *error) {
    void *start = firth_gpu_device_for(FIRTH_GPU_OPENCL) ? firth_gpu_cl_adopt(buffer) : NULL;
    if (!start) return report_last(error);
    *address = firth_gpu_offset(start, offset);
    return FIRTH_OK;
}

void *firth_gpu_buffer_at(const void *address, long long *offset) {
    return firth_gpu_cl_buffer(address, offset);
}
