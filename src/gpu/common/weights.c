/* The device's copies of blocks that do not change. */
#include "gpu/common/state.h"

static void *firth_gpu_keep(firth_gpu_run *run, const void *block, long long bytes) {
    firth_gpu_device *device = run->device;
    for (int i = 0; i < device->constants.count; i++) {
        const firth_gpu_constant *known = &device->constants.items[i];
        if (known->module == run->module && known->block == block && known->bytes == bytes)
            return known->copy;
    }
    if (!FIRTH_GPU_FIT(device->constants, device->constants.count + 1)) return 0;
    firth_gpu_constant constant = {run->module, block, bytes, firth_gpu_obtain(run, bytes)};
    if (!constant.copy) return 0;
    if (!firth_gpu_move(run, constant.copy, block, bytes) || !firth_gpu_finish(run)) {
        device->does.release(constant.copy);
        return 0;
    }
    device->constants.items[device->constants.count++] = constant;
    return constant.copy;
}

FIRTH_GPU_OWN void *firth_gpu_weights(firth_gpu_run *run, const void *block, long long bytes) {
    if (!firth_gpu_is_sound(run)) return 0;
    firth_gpu_lock(&run->device->keeping);
    void *copy = firth_gpu_keep(run, block, bytes);
    firth_gpu_unlock(&run->device->keeping);
    run->is_sound = copy != 0;
    return copy;
}

/* Those of a module, or else those of a block. */
FIRTH_GPU_OWN void firth_gpu_drop_constants(firth_gpu_device *device,
                                            const firth_gpu_module *module, const void *block) {
    firth_gpu_lock(&device->keeping);
    for (int i = device->constants.count - 1; i >= 0; i--) {
        firth_gpu_constant *constant = &device->constants.items[i];
        if (module ? constant->module != module : constant->block != block) continue;
        device->does.release(constant->copy);
        *constant = device->constants.items[--device->constants.count];
    }
    firth_gpu_unlock(&device->keeping);
}

FIRTH_GPU_OWN void firth_gpu_forget(const void *block) {
    for (int api = FIRTH_GPU_CUDA; block && api <= FIRTH_GPU_OPENCL; api++) {
        firth_gpu_device *device = firth_gpu_if_open(api);
        if (!device) continue;
        int has_entered = device->does.enter();
        firth_gpu_drop_constants(device, 0, block);
        if (has_entered) device->does.leave();
    }
}
