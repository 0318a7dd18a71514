/* Opening a device, and loading code on it. */
#include "gpu/common/state.h"

static firth_gpu_device *firth_gpu_device_of(int api) {
#ifdef FIRTH_GPU_ONLY
    static firth_gpu_device device;
    (void)api;
    return &device;
#else
    static firth_gpu_device cuda, opencl;
    return api == FIRTH_GPU_CUDA ? &cuda : &opencl;
#endif
}

/* Handlers of exit run before destructors, and take the drivers down. At dlclose, this one runs
 * after the file's destructors, which then still free everything. */
static int firth_gpu_is_exiting;

static void firth_gpu_note_exit(void) {
    __atomic_store_n(&firth_gpu_is_exiting, 1, __ATOMIC_RELAXED);
}

static int firth_gpu_is_inherited(firth_gpu_device *device) {
    int process = __atomic_load_n(&device->process, __ATOMIC_RELAXED);
    return process && process != firth_gpu_getpid();
}

static int firth_gpu_open(firth_gpu_device *device, int api) {
    if (sizeof(void *) != 8) return firth_gpu_fail(FIRTH_GPU_UNABLE, "a GPU needs a 64-bit host");
    const char *exact = firth_gpu_getenv("FIRTH_GPU_EXACT_BLOCKS");
    device->is_exact = exact && *exact == '1';
    __atomic_store_n(&device->process, firth_gpu_getpid(), __ATOMIC_RELAXED);
#ifdef FIRTH_GPU_ONLY
    (void)api;
    int is_open = FIRTH_GPU_ONLY(device);
#else
    int is_open = (api == FIRTH_GPU_CUDA ? firth_gpu_open_cuda : firth_gpu_open_opencl)(device);
#endif
    if (is_open)
        firth_gpu_atexit(firth_gpu_note_exit);
    else
        __atomic_store_n(&device->process, 0, __ATOMIC_RELAXED);
    __atomic_store_n(&device->is_open, is_open, __ATOMIC_RELEASE);
    return is_open;
}

FIRTH_GPU_OWN firth_gpu_device *firth_gpu_device_for(int api) {
    firth_gpu_device *device = firth_gpu_device_of(api);
    if (firth_gpu_is_inherited(device)) {
        firth_gpu_describe(FIRTH_GPU_BROKEN,
                           "the GPU cannot be used after fork(), since the parent had opened it; "
                           "fork before its first use, or start a new program");
        return 0;
    }
    if (__atomic_load_n(&device->is_open, __ATOMIC_ACQUIRE)) return device;
    firth_gpu_lock(&device->loading);
    int is_open = device->is_open || firth_gpu_open(device, api);
    firth_gpu_unlock(&device->loading);
    return is_open ? device : 0;
}

FIRTH_GPU_OWN firth_gpu_device *firth_gpu_if_open(int api) {
    firth_gpu_device *device = firth_gpu_device_of(api);
    if (!__atomic_load_n(&device->is_open, __ATOMIC_ACQUIRE)) return 0;
    if (__atomic_load_n(&firth_gpu_is_exiting, __ATOMIC_RELAXED)) return 0;
    return firth_gpu_is_inherited(device) ? 0 : device;
}

FIRTH_GPU_OWN int firth_gpu_side_of(firth_gpu_device *device, const void *address) {
    if (!device || !device->does.enter()) return FIRTH_GPU_ON_HOST;
    long long side = device->does.locate(address).side;
    device->does.leave();
    return (int)side;
}

/* The host of built code may have allocated with CUDA before any run. */
FIRTH_GPU_OWN int firth_gpu_is_on_any(const void *address) {
    firth_gpu_trouble trouble = *firth_gpu_last_trouble();
#ifdef FIRTH_GPU_ONLY
    int side = firth_gpu_side_of(firth_gpu_device_for(FIRTH_GPU_CUDA), address);
#else
    int side = firth_gpu_side_of(firth_gpu_if_open(FIRTH_GPU_CUDA), address);
    if (side == FIRTH_GPU_ON_HOST)
        side = firth_gpu_side_of(firth_gpu_if_open(FIRTH_GPU_OPENCL), address);
#endif
    *firth_gpu_last_trouble() = trouble;
    return side != FIRTH_GPU_ON_HOST;
}

/* Modules */

static int firth_gpu_has_threads(const firth_gpu_device *device, const firth_gpu_module *module) {
    for (int i = 0; i < module->kernel_count; i++) {
        const firth_gpu_kernel *kernel = &module->code->kernels[i];
        long long most =
            firth_gpu_least(module->functions[i].most_threads, device->most_threads[0]);
        if (kernel->threads > most)
            return firth_gpu_fail(FIRTH_GPU_UNABLE,
                                  "the kernel %s needs blocks of %d threads, and %s gives it %lld",
                                  kernel->name, kernel->threads, device->name, most);
    }
    return 1;
}

static int firth_gpu_load_kernels(void *argument) {
    firth_gpu_module *module = (firth_gpu_module *)argument;
    const firth_gpu_device *device = module->device;
    if (!device->does.enter()) return 0;
    int is_loaded = device->does.load(module);
    device->does.leave();
    return is_loaded && firth_gpu_has_threads(device, module);
}

static void firth_gpu_free_module(firth_gpu_device *device, firth_gpu_module *module) {
    if (module->functions) device->does.unload(module);
    __builtin_free(module->functions);
    __builtin_free(module);
}

static firth_gpu_module *firth_gpu_load(firth_gpu_device *device, const firth_gpu_code *code) {
    firth_gpu_module *module = (firth_gpu_module *)firth_gpu_zeros(sizeof *module);
    if (!module) return 0;
    module->device = device;
    module->code = code;
    module->kernel_count = code->kernel_count;
    if (code->kernel_count) {
        module->functions = (firth_gpu_function *)firth_gpu_zeros(
            code->kernel_count * (long long)sizeof *module->functions);
        if (!module->functions || !firth_gpu_shelter(firth_gpu_load_kernels, module)) {
            firth_gpu_free_module(device, module);
            return 0;
        }
    }
    firth_gpu_lock(&device->pooling);
    module->next = device->modules;
    device->modules = module;
    firth_gpu_unlock(&device->pooling);
    return module;
}

FIRTH_GPU_OWN firth_gpu_module *firth_gpu_module_for(firth_gpu_device *device,
                                                     firth_gpu_code *code) {
    firth_gpu_module *module = __atomic_load_n(&code->module, __ATOMIC_ACQUIRE);
    if (module) return module;
    firth_gpu_lock(&device->loading);
    module = code->module ? code->module : firth_gpu_load(device, code);
    __atomic_store_n(&code->module, module, __ATOMIC_RELEASE);
    firth_gpu_unlock(&device->loading);
    return module;
}

FIRTH_GPU_OWN void firth_gpu_remove(firth_gpu_module *module) {
    firth_gpu_device *device = module->device;
    int has_entered = device->does.enter();
    firth_gpu_lock(&device->pooling);
    firth_gpu_module **link = &device->modules;
    while (*link != module)
        link = &(*link)->next;
    *link = module->next;
    firth_gpu_unlock(&device->pooling);
    firth_gpu_free_idle_runs(module);
    firth_gpu_drop_constants(device, module, 0);
    firth_gpu_free_module(device, module);
    if (has_entered) device->does.leave();
}

FIRTH_GPU_OWN void firth_gpu_unload(firth_gpu_code *code) {
    firth_gpu_device *device = firth_gpu_if_open(code->api);
    if (!device) return;
#ifndef FIRTH_GPU_ONLY
    if (code->module) firth_gpu_retire(code->module);
    code->module = 0;
#else
    if (code->module) firth_gpu_remove(code->module);
    code->module = 0;
    /* This copy of the runtime goes with its file. */
    if (device->modules) return;
    device->does.close();
    __builtin_free(device->constants.items);
    __builtin_memset(device, 0, sizeof *device);
#endif
}
