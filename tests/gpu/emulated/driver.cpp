// Devices and contexts.
#include "device.h"

#include <cstdio>
#include <cstdlib>

struct CUctx_st {
    int device, users;
};

static CUctx_st primaries[] = {{0, 0}, {1, 0}};
static bool has_started;
static thread_local struct {
    CUcontext contexts[16];
    int count;
} stack;

int current_device() {
    return stack.count ? stack.contexts[stack.count - 1]->device : -1;
}

CUresult cuInit(unsigned flags) {
    FALLIBLE_CALL(CUresult);
    REQUIRE(flags == 0);
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    has_started = !visible || *visible;
    return has_started ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

static const struct {
    CUresult status;
    const char *name, *meaning;
} errors[] = {
    {CUDA_ERROR_INVALID_IMAGE, "CUDA_ERROR_INVALID_IMAGE", "the image is no kernel's"},
    {CUDA_ERROR_NO_BINARY_FOR_GPU, "CUDA_ERROR_NO_BINARY_FOR_GPU", "no image suits the device"},
    {CUDA_ERROR_NOT_FOUND, "CUDA_ERROR_NOT_FOUND", "there is no such name"},
    {CUDA_ERROR_ILLEGAL_ADDRESS, "CUDA_ERROR_ILLEGAL_ADDRESS", "a kernel used a bad address"},
    {CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES",
     "the launch asks too much"},
    {CUDA_ERROR_LAUNCH_FAILED, "CUDA_ERROR_LAUNCH_FAILED", "the launch failed"},
};

static CUresult describe(CUresult status, const char **text, bool by_name) {
    *text = nullptr;
    for (const auto &error : errors)
        if (error.status == status) *text = by_name ? error.name : error.meaning;
    return *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorName(CUresult status, const char **name) {
    return describe(status, name, true);
}

CUresult cuGetErrorString(CUresult status, const char **meaning) {
    return describe(status, meaning, false);
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    FALLIBLE_CALL(CUresult);
    REQUIRE(has_started && (ordinal == 0 || ordinal == 1));
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int room, CUdevice device) {
    FALLIBLE_CALL(CUresult);
    snprintf(name, room, "Emulated GPU %d", device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice) {
    FALLIBLE_CALL(CUresult);
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y: *value = 1024; break;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z: *value = 64; break;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X: *value = setting("EMULATED_GRID", INT32_MAX); break;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z: *value = setting("EMULATED_GRID", 65535); break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = 8; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = 0; break;
    default: broken_rule(__func__, "an attribute that it knows");
    }
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    FALLIBLE_CALL(CUresult);
    REQUIRE(has_started);
    *context = &primaries[device];
    (*context)->users++;
    add_to_count("live", 1);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
    COUNTED_CALL();
    REQUIRE(primaries[device].users-- > 0);
    add_to_count("live", -1);
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) {
    if (current_device() < 0) return CUDA_ERROR_INVALID_CONTEXT;
    *device = current_device();
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
    COUNTED_CALL();
    REQUIRE(context->users > 0 && stack.count < 16);
    stack.contexts[stack.count++] = context;
    add_to_count("live", 1);
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context) {
    COUNTED_CALL();
    REQUIRE(stack.count > 0);
    *context = stack.contexts[--stack.count];
    add_to_count("live", -1);
    return CUDA_SUCCESS;
}
