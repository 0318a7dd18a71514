/* Finding an OpenCL device, and building kernels for it. */
#include "gpu/opencl/api.h"

FIRTH_GPU_OWN firth_gpu_opencl *firth_gpu_cl(void) {
    static firth_gpu_opencl cl;
    return &cl;
}

FIRTH_GPU_OWN int firth_gpu_cl_check(int status, const char *task) {
    if (status == 0) return 1;
    const char *name = firth_gpu_cl()->name;
    if (status == FIRTH_GPU_CL_MEM_OBJECT_ALLOCATION_FAILURE)
        return firth_gpu_fail(FIRTH_GPU_FULL, "out of device memory on %s, which could not %s",
                              name, task);
    if (status == FIRTH_GPU_CL_OUT_OF_HOST_MEMORY)
        return firth_gpu_fail(FIRTH_GPU_FULL, "out of host memory, so OpenCL could not %s", task);
    const char *hint = status == FIRTH_GPU_CL_OUT_OF_RESOURCES
                           ? " (out of resources, or a kernel's fault)"
                       : status == FIRTH_GPU_CL_INVALID_COMMAND_QUEUE ? " (often a kernel's fault)"
                                                                      : "";
    return firth_gpu_fail(FIRTH_GPU_BROKEN, "OpenCL could not %s on %s: error %d%s", task, name,
                          status, hint);
}

/* Programs */

static firth_gpu_flags firth_gpu_cl_flags(void *device, unsigned property) {
    firth_gpu_flags flags = 0;
    firth_gpu_cl()->clGetDeviceInfo(device, property, sizeof flags, &flags, 0);
    return flags;
}

static int firth_gpu_cl_fail_with_log(void *program) {
    const firth_gpu_opencl *cl = firth_gpu_cl();
    firth_gpu_size bytes = 0;
    cl->clGetProgramBuildInfo(program, cl->device, FIRTH_GPU_CL_PROGRAM_BUILD_LOG, 0, 0, &bytes);
    char *log = (char *)firth_gpu_zeros((long long)bytes + 1);
    if (!log) return 0;
    cl->clGetProgramBuildInfo(program, cl->device, FIRTH_GPU_CL_PROGRAM_BUILD_LOG, bytes, log, 0);
    firth_gpu_describe(FIRTH_GPU_BROKEN, "OpenCL could not build the kernels for %s:\n%s", cl->name,
                       log);
    __builtin_free(log);
    return 0;
}

static int firth_gpu_cl_build(firth_gpu_module *module) {
    const firth_gpu_opencl *cl = firth_gpu_cl();
    const char *text = (const char *)module->code->image;
    firth_gpu_size length = (firth_gpu_size)module->code->image_bytes;
    while (length && !text[length - 1])
        length--;
    int status = 0;
    module->handle = cl->clCreateProgramWithSource(cl->context, 1, &text, &length, &status);
    if (!firth_gpu_cl_check(status, "take the kernels")) return 0;
    const char *options = firth_gpu_cl_flags(cl->device, FIRTH_GPU_CL_DEVICE_SINGLE_FP_CONFIG) &
                                  FIRTH_GPU_CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT
                              ? "-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt"
                              : "-cl-std=CL1.2 -w";
    status = cl->clBuildProgram(module->handle, 1, &cl->device, options, 0, 0);
    if (status == FIRTH_GPU_CL_BUILD_PROGRAM_FAILURE)
        return firth_gpu_cl_fail_with_log(module->handle);
    return firth_gpu_cl_check(status, "build the kernels");
}

static int firth_gpu_cl_load(firth_gpu_module *module) {
    const firth_gpu_opencl *cl = firth_gpu_cl();
    if (module->code->has_doubles &&
        !firth_gpu_cl_flags(cl->device, FIRTH_GPU_CL_DEVICE_DOUBLE_FP_CONFIG))
        return firth_gpu_fail(FIRTH_GPU_UNABLE, "the kernels compute in double, which %s cannot",
                              cl->name);
    if (!firth_gpu_cl_build(module)) return 0;
    for (int i = 0; i < module->kernel_count; i++) {
        firth_gpu_function *function = &module->functions[i];
        firth_gpu_size most = 0;
        int status = 0;
        function->handle =
            cl->clCreateKernel(module->handle, module->code->kernels[i].name, &status);
        if (!status)
            status = cl->clGetKernelWorkGroupInfo(function->handle, cl->device,
                                                  FIRTH_GPU_CL_KERNEL_WORK_GROUP_SIZE, sizeof most,
                                                  &most, 0);
        if (!firth_gpu_cl_check(status, "find a kernel")) return 0;
        function->most_threads = (int)firth_gpu_least((long long)most, __INT_MAX__);
    }
    return 1;
}

static void firth_gpu_cl_unload(firth_gpu_module *module) {
    const firth_gpu_opencl *cl = firth_gpu_cl();
    for (int i = 0; i < module->kernel_count; i++)
        if (module->functions[i].handle) cl->clReleaseKernel(module->functions[i].handle);
    if (module->handle) cl->clReleaseProgram(module->handle);
}

/* Devices */

enum { FIRTH_GPU_CL_MOST_DEVICES = 64 };

typedef struct firth_gpu_cl_devices {
    void *devices[FIRTH_GPU_CL_MOST_DEVICES], *platforms[FIRTH_GPU_CL_MOST_DEVICES];
    int count;
} firth_gpu_cl_devices;

/* OpenCL that the process already has comes first, since checkers and profilers arrive that way. */
static int firth_gpu_cl_bind(void) {
    const char *names = FIRTH_GPU_CL_CALLS(FIRTH_GPU_SYMBOL) FIRTH_GPU_CL_MAKERS(FIRTH_GPU_SYMBOL);
    if (!firth_gpu_bind(firth_gpu_dlopen(0, FIRTH_GPU_BIND_NOW), names, firth_gpu_cl())) return 1;
    void *library = firth_gpu_dlopen("libOpenCL.so.1", FIRTH_GPU_BIND_NOW);
    if (!library)
        return firth_gpu_fail(FIRTH_GPU_BROKEN, "no OpenCL driver: %s", firth_gpu_dlerror());
    const char *missing = firth_gpu_bind(library, names, firth_gpu_cl());
    return !missing || firth_gpu_fail(FIRTH_GPU_BROKEN,
                                      "the OpenCL driver is older than 1.2: it lacks %s", missing);
}

static int firth_gpu_cl_list(firth_gpu_cl_devices *all) {
    const firth_gpu_opencl *cl = firth_gpu_cl();
    void *platforms[FIRTH_GPU_CL_MOST_DEVICES];
    unsigned platform_count = 0;
    if (cl->clGetPlatformIDs(FIRTH_GPU_CL_MOST_DEVICES, platforms, &platform_count) != 0 ||
        !platform_count)
        return firth_gpu_fail(FIRTH_GPU_BROKEN,
                              "no OpenCL driver: libOpenCL finds no platform; install the GPU "
                              "maker's driver, or PoCL to run on the processor");
    all->count = 0;
    for (int i = 0; i < firth_gpu_least(platform_count, FIRTH_GPU_CL_MOST_DEVICES); i++) {
        unsigned count = 0, room = (unsigned)(FIRTH_GPU_CL_MOST_DEVICES - all->count);
        if (cl->clGetDeviceIDs(platforms[i], 0xFFFFFFFF, room, all->devices + all->count, &count))
            continue;
        for (unsigned j = 0; j < count && j < room; j++)
            all->platforms[all->count++] = platforms[i];
    }
    return all->count ||
           firth_gpu_fail(FIRTH_GPU_BROKEN,
                          "no OpenCL device: the drivers that are installed find none");
}

static const char *firth_gpu_cl_name(void *device, firth_gpu_device *into) {
    if (firth_gpu_cl()->clGetDeviceInfo(device, FIRTH_GPU_CL_DEVICE_NAME, sizeof into->name,
                                        into->name, 0))
        __builtin_strcpy(into->name, "an OpenCL device");
    return into->name;
}

static int firth_gpu_cl_choose_as_asked(const firth_gpu_cl_devices *all, const char *wanted,
                                        firth_gpu_device *device) {
    char *end, names[1024] = "";
    long number = firth_gpu_strtol(wanted, &end, 10);
    int is_number = !*end && number >= 0 && number < FIRTH_GPU_CL_MOST_DEVICES;
    for (int i = 0; i < all->count; i++) {
        const char *name = firth_gpu_cl_name(all->devices[i], device);
        device->ordinal = i;
        if (is_number ? i == number : firth_gpu_strcasestr(name, wanted) != 0) return 1;
        firth_gpu_size used = __builtin_strlen(names);
        __builtin_snprintf(names + used, sizeof names - used, "%s%d is %s", i ? ", " : "", i, name);
    }
    return firth_gpu_fail(FIRTH_GPU_BROKEN, "no OpenCL device matches FIRTH_OPENCL_DEVICE=%s: %s",
                          wanted, names);
}

static int firth_gpu_cl_choose(const firth_gpu_cl_devices *all, firth_gpu_device *device) {
    const char *wanted = firth_gpu_getenv("FIRTH_OPENCL_DEVICE");
    if (wanted && *wanted) return firth_gpu_cl_choose_as_asked(all, wanted, device);
    int first = 0;
    while (first < all->count &&
           !(firth_gpu_cl_flags(all->devices[first], FIRTH_GPU_CL_DEVICE_TYPE) &
             FIRTH_GPU_CL_DEVICE_TYPE_GPU))
        first++;
    device->is_makeshift = first == all->count;
    device->ordinal = device->is_makeshift ? 0 : first;
    return 1;
}

static int firth_gpu_cl_connect(firth_gpu_opencl *cl, void *platform) {
    firth_gpu_bits properties[] = {FIRTH_GPU_CL_CONTEXT_PLATFORM, (firth_gpu_bits)platform, 0};
    int status = 0;
    cl->context = cl->clCreateContext(properties, 1, &cl->device, 0, 0, &status);
    if (!firth_gpu_cl_check(status, "make a context")) return 0;
    cl->queue = cl->clCreateCommandQueue(cl->context, cl->device, 0, &status);
    if (status) cl->clReleaseContext(cl->context);
    return firth_gpu_cl_check(status, "make a queue");
}

static void firth_gpu_cl_close(void) {
    const firth_gpu_opencl *cl = firth_gpu_cl();
    cl->clReleaseCommandQueue(cl->queue);
    cl->clReleaseContext(cl->context);
}

/* No context is current in OpenCL. */
static int firth_gpu_cl_enter(void) {
    return 1;
}

static void firth_gpu_cl_leave(void) {
}

static int firth_gpu_cl_open(void *argument) {
    firth_gpu_device *device = (firth_gpu_device *)argument;
    firth_gpu_opencl *cl = firth_gpu_cl();
    firth_gpu_cl_devices all;
    if (!firth_gpu_cl_bind() || !firth_gpu_cl_list(&all) || !firth_gpu_cl_choose(&all, device))
        return 0;
    cl->device = all.devices[device->ordinal];
    cl->name = firth_gpu_cl_name(cl->device, device);
    firth_gpu_size sizes[16];
    int status = cl->clGetDeviceInfo(cl->device, FIRTH_GPU_CL_DEVICE_MAX_WORK_ITEM_SIZES,
                                     sizeof sizes, sizes, 0);
    if (!firth_gpu_cl_check(status, "tell its limits") ||
        !firth_gpu_cl_connect(cl, all.platforms[device->ordinal]))
        return 0;
    device->context = cl->context;
    cl->is_oclgrind = firth_gpu_strcasestr(device->name, "Oclgrind") != 0;
    device->is_exact |= cl->is_oclgrind;
    for (int axis = 0; axis < 3; axis++) {
        device->most_threads[axis] = (long long)sizes[axis];
        device->most_blocks[axis] = axis ? 65535 : __INT_MAX__; /* NVIDIA's, which none reports */
    }
    return 1;
}

FIRTH_GPU_OWN int firth_gpu_open_opencl(firth_gpu_device *device) {
    if (!firth_gpu_shelter(firth_gpu_cl_open, device)) return 0;
    device->does.close = firth_gpu_cl_close;
    device->does.enter = firth_gpu_cl_enter;
    device->does.leave = firth_gpu_cl_leave;
    device->does.load = firth_gpu_cl_load;
    device->does.unload = firth_gpu_cl_unload;
    firth_gpu_cl_offer_memory(&device->does);
    firth_gpu_cl_offer_work(&device->does);
    return 1;
}
