/* A module's results on a CUDA device come and go with each call, and the driver is slow to free
 * and allocate. So a few freed blocks are kept while any kernels are loaded.
 *
 * The last owner's work on a block may still be queued, on a stream that Firth does not know. As
 * cuMemFree would have, reuse therefore waits for the device. */
#include "gpu/spares.h"

#include "gpu/cuda/api.h"

#include <stdbool.h>
#include <stddef.h>

enum { MOST_SPARES = 32, MOST_BYTES = 256 << 20 };

typedef struct spare {
    void *address;
    size_t bytes;
    bool is_settled; /* no work uses it */
} spare;

static firth_gpu_mutex lock;
static spare spares[MOST_SPARES]; /* the oldest first */
static int count;
static size_t total_bytes;

static void *remove_spare(int index) {
    void *address = spares[index].address;
    total_bytes -= spares[index].bytes;
    for (count--; index < count; index++)
        spares[index] = spares[index + 1];
    return address;
}

static bool settle_all(void) {
    firth_gpu_cuda *cu = firth_gpu_cu();
    firth_gpu_lock(&cu->capturing);
    bool is_idle = cu->cuCtxSynchronize() == 0;
    firth_gpu_unlock(&cu->capturing);
    for (int i = 0; is_idle && i < count; i++)
        spares[i].is_settled = true;
    return is_idle;
}

static bool has_spares(const firth_gpu_device *device) {
    return device->capability && !device->is_exact;
}

void *firth_gpu_take_spare(const firth_gpu_device *device, long long bytes) {
    if (!has_spares(device)) return NULL;
    firth_gpu_lock(&lock);
    int i = 0;
    while (i < count && (spares[i].bytes < (size_t)bytes || spares[i].bytes / 2 > (size_t)bytes))
        i++;
    void *address = i < count && (spares[i].is_settled || settle_all()) ? remove_spare(i) : NULL;
    firth_gpu_unlock(&lock);
    return address;
}

static bool has_kernels(firth_gpu_device *device) {
    firth_gpu_lock(&device->pooling);
    const firth_gpu_module *module = device->modules;
    while (module && !module->kernel_count)
        module = module->next;
    firth_gpu_unlock(&device->pooling);
    return module != NULL;
}

void firth_gpu_keep_or_release(firth_gpu_device *device, void *address) {
    spare freed = {.address = address};
    if (!has_spares(device) || !has_kernels(device) ||
        firth_gpu_cu()->cuMemGetAddressRange_v2(NULL, &freed.bytes, address) != 0 ||
        freed.bytes > MOST_BYTES) {
        device->does.release(address);
        return;
    }
    firth_gpu_lock(&lock);
    while (count == MOST_SPARES || total_bytes + freed.bytes > MOST_BYTES)
        device->does.release(remove_spare(0));
    spares[count++] = freed;
    total_bytes += freed.bytes;
    firth_gpu_unlock(&lock);
}

void firth_gpu_free_spares(const firth_gpu_device *device) {
    if (!has_spares(device)) return;
    firth_gpu_lock(&lock);
    while (count)
        device->does.release(remove_spare(count - 1));
    firth_gpu_unlock(&lock);
}
