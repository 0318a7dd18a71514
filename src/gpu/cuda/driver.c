/* A CUDA device, its modules and its memory. The context is the primary one, which the runtime API
 * and PyTorch use too, so their addresses are good here. */
#include "gpu/cuda/api.h"

FIRTH_GPU_OWN firth_gpu_cuda *firth_gpu_cu(void) {
    static firth_gpu_cuda cu;
    return &cu;
}

FIRTH_GPU_OWN int firth_gpu_cu_check(int status, const char *task) {
    if (status == 0) return 1;
    const firth_gpu_cuda *cu = firth_gpu_cu();
    if (status == FIRTH_GPU_CUDA_ERROR_OUT_OF_MEMORY)
        return firth_gpu_fail(FIRTH_GPU_FULL, "out of device memory, so CUDA could not %s", task);
    const char *name = 0, *meaning = 0;
    if (cu->cuGetErrorName(status, &name) || cu->cuGetErrorString(status, &meaning))
        return firth_gpu_fail(FIRTH_GPU_BROKEN, "CUDA could not %s: error %d", task, status);
    return firth_gpu_fail(FIRTH_GPU_BROKEN, "CUDA could not %s: %s (%s)", task, meaning, name);
}

static int firth_gpu_cu_enter(void) {
    const firth_gpu_cuda *cu = firth_gpu_cu();
    return firth_gpu_cu_check(cu->cuCtxPushCurrent_v2(cu->device->context), "use its context");
}

static void firth_gpu_cu_leave(void) {
    void *context;
    firth_gpu_cu()->cuCtxPopCurrent_v2(&context);
}

/* Modules */

static int firth_gpu_cu_check_loading(int status, const char *setting) {
    const firth_gpu_device *device = firth_gpu_cu()->device;
    if (status != FIRTH_GPU_CUDA_ERROR_NO_BINARY_FOR_GPU)
        return firth_gpu_cu_check(status, "load the kernels");
    return firth_gpu_fail(FIRTH_GPU_UNABLE,
                          "the kernels were not compiled for %s; compile them with %s=sm_%d",
                          device->name, setting, device->capability);
}

static int firth_gpu_cu_find_kernel(firth_gpu_module *module, int number) {
    const firth_gpu_kernel *kernel = &module->code->kernels[number];
    void **handle = &module->functions[number].handle;
#ifdef __CUDACC__
    if (kernel->symbol) {
        cudaFunction_t function = 0;
        cudaError_t status = cudaGetFuncBySymbol(&function, kernel->symbol);
        *handle = (void *)function;
        if (status == cudaSuccess || (int)status == FIRTH_GPU_CUDA_ERROR_NO_BINARY_FOR_GPU)
            return firth_gpu_cu_check_loading(status, "-arch");
        return firth_gpu_fail(FIRTH_GPU_BROKEN, "CUDA could not load the kernels for sm_%d: %s",
                              firth_gpu_cu()->device->capability, cudaGetErrorString(status));
    }
#endif
    int status = firth_gpu_cu()->cuModuleGetFunction(handle, module->handle, kernel->name);
    return firth_gpu_cu_check_loading(status, "FIRTH_CUDA_ARCH");
}

static int firth_gpu_cu_load(firth_gpu_module *module) {
    const firth_gpu_cuda *cu = firth_gpu_cu();
    const void *image = module->code->image;
    if (image && !firth_gpu_cu_check_loading(cu->cuModuleLoadData(&module->handle, image),
                                             "FIRTH_CUDA_ARCH"))
        return 0;
    for (int i = 0; i < module->kernel_count; i++) {
        if (!firth_gpu_cu_find_kernel(module, i)) return 0;
        firth_gpu_function *function = &module->functions[i];
        int status = cu->cuFuncGetAttribute(&function->most_threads,
                                            FIRTH_GPU_CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
                                            function->handle);
        if (!firth_gpu_cu_check(status, "load the kernels")) return 0;
    }
    return 1;
}

static void firth_gpu_cu_unload(firth_gpu_module *module) {
    if (module->handle) firth_gpu_cu()->cuModuleUnload(module->handle);
}

/* Memory */

static void *firth_gpu_cu_allocate(long long bytes) {
    const firth_gpu_cuda *cu = firth_gpu_cu();
    void *address = 0;
    int status = cu->cuMemAlloc_v2(&address, (firth_gpu_size)bytes);
    if (status != FIRTH_GPU_CUDA_ERROR_OUT_OF_MEMORY)
        return firth_gpu_cu_check(status, "allocate") ? address : 0;
    firth_gpu_size spare = 0, total = 0;
    cu->cuMemGetInfo_v2(&spare, &total);
    firth_gpu_describe(FIRTH_GPU_FULL,
                       "out of device memory: %s has no room for %lld bytes, with %zu of %zu free",
                       cu->device->name, bytes, spare, total);
    return 0;
}

static void firth_gpu_cu_release(void *address) {
    firth_gpu_cu()->cuMemFree_v2(address);
}

static void *firth_gpu_cu_pin(long long bytes, void **handle) {
    void *memory = 0;
    int status = firth_gpu_cu()->cuMemAllocHost_v2(&memory, (firth_gpu_size)bytes);
    *handle = 0;
    if (status != FIRTH_GPU_CUDA_ERROR_OUT_OF_MEMORY)
        return firth_gpu_cu_check(status, "pin memory") ? memory : 0;
    firth_gpu_describe(FIRTH_GPU_FULL, "out of host memory: CUDA could not pin %lld bytes", bytes);
    return 0;
}

static void firth_gpu_cu_unpin(void *memory, void *handle) {
    (void)handle;
    firth_gpu_cu()->cuMemFreeHost(memory);
}

/* What CUDA does not know is the host's. */
static firth_gpu_place firth_gpu_cu_locate(const void *address) {
    const firth_gpu_cuda *cu = firth_gpu_cu();
    firth_gpu_place place = {(char *)address, FIRTH_GPU_ON_HOST, 0};
    unsigned type = 0, is_managed = 0;
    int ordinal = 0;
    int asked[] = {
        FIRTH_GPU_CU_POINTER_ATTRIBUTE_MEMORY_TYPE, FIRTH_GPU_CU_POINTER_ATTRIBUTE_IS_MANAGED,
        FIRTH_GPU_CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, FIRTH_GPU_CU_POINTER_ATTRIBUTE_BUFFER_ID};
    void *answers[] = {&type, &is_managed, &ordinal, &place.allocation};
    cu->cuPointerGetAttributes(4, asked, answers, address);
    if (is_managed)
        place.side = FIRTH_GPU_ON_BOTH;
    else if (type == FIRTH_GPU_CU_MEMORYTYPE_DEVICE)
        place.side = ordinal == cu->device->ordinal ? FIRTH_GPU_ON_DEVICE : FIRTH_GPU_ON_ANOTHER;
    return place;
}

/* The device */

static int firth_gpu_cu_start(firth_gpu_cuda *cu) {
    void *library = firth_gpu_dlopen("libcuda.so.1", FIRTH_GPU_BIND_NOW);
    if (!library)
        return firth_gpu_fail(FIRTH_GPU_BROKEN, "no CUDA driver: %s", firth_gpu_dlerror());
    const char *missing = firth_gpu_bind(library, FIRTH_GPU_CU_CALLS(FIRTH_GPU_SYMBOL), cu);
    if (missing)
        return firth_gpu_fail(FIRTH_GPU_BROKEN, "the CUDA driver is too old: it lacks %s", missing);
    int status = cu->cuInit(0);
    if (status == FIRTH_GPU_CUDA_ERROR_STUB_LIBRARY)
        return firth_gpu_fail(FIRTH_GPU_BROKEN,
                              "no CUDA driver: libcuda.so.1 is the toolkit's stub");
    if (status == FIRTH_GPU_CUDA_ERROR_NO_DEVICE)
        return firth_gpu_fail(
            FIRTH_GPU_BROKEN, "no CUDA device: the driver finds none%s",
            firth_gpu_getenv("CUDA_VISIBLE_DEVICES") ? " among CUDA_VISIBLE_DEVICES" : "");
    return firth_gpu_cu_check(status, "start");
}

/* The one that is current on the calling thread, or else the first. A CUdevice is its ordinal. */
static int firth_gpu_cu_choose(const firth_gpu_cuda *cu, firth_gpu_device *device) {
    int status = cu->cuCtxGetDevice(&device->ordinal) ? cu->cuDeviceGet(&device->ordinal, 0) : 0;
    int major = 0, minor = 0, number = device->ordinal;
    if (!status) status = cu->cuDeviceGetName(device->name, sizeof device->name, number);
    if (!status)
        status = cu->cuDeviceGetAttribute(
            &major, FIRTH_GPU_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, number);
    if (!status)
        status = cu->cuDeviceGetAttribute(
            &minor, FIRTH_GPU_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, number);
    device->capability = 10 * major + minor;
    for (int axis = 0; axis < 3 && !status; axis++) {
        int threads = 0, blocks = 0;
        status = cu->cuDeviceGetAttribute(
            &threads, FIRTH_GPU_CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X + axis, number);
        if (!status)
            status = cu->cuDeviceGetAttribute(
                &blocks, FIRTH_GPU_CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X + axis, number);
        device->most_threads[axis] = threads;
        device->most_blocks[axis] = blocks;
    }
    return firth_gpu_cu_check(status, "describe the device");
}

static void firth_gpu_cu_close(void) {
    if (firth_gpu_cu_enter()) {
        firth_gpu_lt_close();
        firth_gpu_cu_leave();
    }
    firth_gpu_cu()->cuDevicePrimaryCtxRelease_v2(firth_gpu_cu()->device->ordinal);
}

FIRTH_GPU_OWN int firth_gpu_open_cuda(firth_gpu_device *device) {
    firth_gpu_cuda *cu = firth_gpu_cu();
    cu->device = device;
    if (!firth_gpu_cu_start(cu) || !firth_gpu_cu_choose(cu, device)) return 0;
    int status = cu->cuDevicePrimaryCtxRetain(&device->context, device->ordinal);
    if (!firth_gpu_cu_check(status, "open the device")) return 0;
    firth_gpu_back_end *does = &device->does;
    does->close = firth_gpu_cu_close;
    does->enter = firth_gpu_cu_enter;
    does->leave = firth_gpu_cu_leave;
    does->load = firth_gpu_cu_load;
    does->unload = firth_gpu_cu_unload;
    does->allocate = firth_gpu_cu_allocate;
    does->release = firth_gpu_cu_release;
    does->pin = firth_gpu_cu_pin;
    does->unpin = firth_gpu_cu_unpin;
    does->locate = firth_gpu_cu_locate;
    firth_gpu_cu_offer_work(does);
    return 1;
}
