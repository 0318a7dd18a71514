/* The GPU in the library's own terms. A `device` is the target whose memory is meant, and
 * FIRTH_TARGET_CPU is the host, for which no GPU's library is ever loaded. */
#ifndef FIRTH_RUN_DEVICE_H
#define FIRTH_RUN_DEVICE_H

#include "base/arena.h"
#include "gpu/gpu.h"

static inline bool firth_is_gpu(firth_target target) {
    return target == FIRTH_TARGET_CUDA || target == FIRTH_TARGET_OPENCL;
}

static inline int firth_api_of(firth_target device) {
    return device == FIRTH_TARGET_CUDA ? FIRTH_GPU_CUDA : FIRTH_GPU_OPENCL;
}

/* Fails if a GPU has no driver or no device. `facts` may be NULL. */
firth_status firth_find_device(firth_target device, firth_gpu_facts *facts, firth_error *error);

/* `device` if the address is in its memory, and otherwise the host. */
firth_target firth_place_of(firth_target device, const void *address);

/* That the elements are where the data says, which must be the host or `device`. */
firth_status firth_check_place(const firth_data *data, firth_target device, const char *name,
                               firth_location where, firth_error *error);

/* The allocator serves only for the host. Memory that is given back may be NULL. */
firth_status firth_take_memory_on(firth_target device, const firth_allocator *allocator,
                                  int64_t size, void **memory, firth_error *error);
void firth_give_back_memory_on(firth_target device, const firth_allocator *allocator, void *memory);

/* The arena frees the elements if Firth has allocated them, and `data` no longer owns them. */
void firth_give_to_arena(firth_arena *arena, firth_data *data);

/* Memory that goes with the arena. */
firth_status firth_allocate_on(firth_target device, firth_arena *arena, int64_t size, void **memory,
                               firth_error *error);

/* Each address is the host's or the device's. */
firth_status firth_copy_bytes(firth_target device, void *to, const void *from, int64_t size,
                              firth_error *error);
firth_status firth_clear_bytes(firth_target device, void *to, int64_t size, firth_error *error);

/* Unless `data` is there or is not given, it becomes such a copy. */
firth_status firth_bring_to(firth_target device, firth_arena *arena, firth_data *data,
                            firth_error *error);

/* firth_gpu_verdict, with `where` for an error that has no place of its own. */
firth_status firth_get_verdict(firth_location where, firth_error *error);

#endif
