#include "run/device.h"

#include "run/data.h"
#include "run/memory/allocator.h"

#include <string.h>

static const firth_allocator c_library = {0};

static const char *name_memory(firth_target device) {
    return device == FIRTH_TARGET_CUDA ? "CUDA" : "OpenCL";
}

firth_status firth_find_device(firth_target device, firth_gpu_facts *facts, firth_error *error) {
    if (facts) *facts = (firth_gpu_facts){0};
    return firth_is_gpu(device) ? firth_gpu_find(firth_api_of(device), facts, error) : FIRTH_OK;
}

firth_status firth_get_verdict(firth_location where, firth_error *error) {
    firth_status status = firth_gpu_verdict(error);
    if (status == FIRTH_OK || error->reason_offset > (int)strlen("error: ")) return status;
    firth_error bare = *error;
    return firth_fail(error, where, status, "%.3000s", bare.message + bare.reason_offset);
}

/* Places */

firth_target firth_place_of(firth_target device, const void *address) {
    return device && firth_gpu_holds(firth_api_of(device), address) ? device : FIRTH_TARGET_CPU;
}

firth_status firth_check_place(const firth_data *data, firth_target device, const char *name,
                               firth_location where, firth_error *error) {
    if (!data->device) return FIRTH_OK;
    if (!firth_is_gpu(data->device))
        return firth_fail(error, where, FIRTH_BAD_INPUT, "'%s' is on an unknown device", name);
    const char *memory = name_memory(data->device);
    if (data->device != device)
        return firth_fail(error, where, FIRTH_BAD_INPUT,
                          "'%s' is on the %s device, but must be in the host's memory%s", name,
                          memory,
                          device == FIRTH_TARGET_CUDA     ? " or on the CUDA device"
                          : device == FIRTH_TARGET_OPENCL ? " or on the OpenCL device"
                                                          : "");
    bool has_elements = data->elements && data->rank <= FIRTH_MAX_RANK && firth_data_size(data) > 0;
    if (!has_elements || firth_place_of(device, data->elements)) return FIRTH_OK;
    return firth_fail(error, where, FIRTH_BAD_INPUT,
                      "the elements of '%s' are not on the %s device that Firth uses", name,
                      memory);
}

/* Memory */

firth_status firth_take_memory_on(firth_target device, const firth_allocator *allocator,
                                  int64_t size, void **memory, firth_error *error) {
    *memory = device ? NULL : firth_take_memory(allocator, size);
    if (device && size >= 0) return firth_gpu_allocate(firth_api_of(device), size, memory, error);
    return *memory ? FIRTH_OK : firth_fail_memory(error);
}

void firth_give_back_memory_on(firth_target device, const firth_allocator *allocator,
                               void *memory) {
    if (device)
        firth_gpu_free(firth_api_of(device), memory);
    else
        firth_give_back_memory(allocator, memory);
}

static void free_data(void *data) {
    firth_free_data(data);
}

void firth_give_to_arena(firth_arena *arena, firth_data *data) {
    firth_defer(arena, free_data, firth_duplicate(arena, data, 1, sizeof *data));
    data->is_allocated = false;
}

firth_status firth_allocate_on(firth_target device, firth_arena *arena, int64_t size, void **memory,
                               firth_error *error) {
    firth_data *owner = FIRTH_NEW(arena, firth_data);
    *owner = (firth_data){.is_allocated = true, .device = device};
    firth_defer(arena, free_data, owner);
    FIRTH_TRY(firth_take_memory_on(device, &c_library, size, &owner->elements, error));
    *memory = owner->elements;
    return FIRTH_OK;
}

firth_status firth_copy_bytes(firth_target device, void *to, const void *from, int64_t size,
                              firth_error *error) {
    if (!size || to == from) return FIRTH_OK;
    if (device) return firth_gpu_copy(firth_api_of(device), to, from, size, error);
    memmove(to, from, (size_t)size);
    return FIRTH_OK;
}

firth_status firth_clear_bytes(firth_target device, void *to, int64_t size, firth_error *error) {
    static const char zeros[4096];
    if (!size) return FIRTH_OK;
    if (device) return firth_gpu_fill(firth_api_of(device), to, size, zeros, sizeof zeros, error);
    memset(to, 0, (size_t)size);
    return FIRTH_OK;
}

firth_status firth_bring_to(firth_target device, firth_arena *arena, firth_data *data,
                            firth_error *error) {
    if (!data->dtype || data->device == device) return FIRTH_OK;
    firth_data copy = *data;
    copy.device = device;
    copy.is_allocated = false;
    FIRTH_TRY(firth_allocate_on(device, arena, firth_data_size(data), &copy.elements, error));
    FIRTH_TRY(firth_transfer_data(data, &copy, error));
    *data = copy;
    return FIRTH_OK;
}

/* The public functions */

static firth_status check_transfer(const firth_data *from, const firth_data *to,
                                   firth_target device, firth_error *error) {
    FIRTH_TRY(firth_check_data(from, "from", FIRTH_NOWHERE, error));
    FIRTH_TRY(firth_find_device(device, NULL, error));
    FIRTH_TRY(firth_check_place(from, device, "from", FIRTH_NOWHERE, error));
    FIRTH_TRY(FIRTH_CHECK_RESERVED(to, "to", error));
    if (to->elements) FIRTH_TRY(firth_check_storage(to, from, "to", FIRTH_NOWHERE, error));
    FIRTH_TRY(firth_check_place(to, device, "to", FIRTH_NOWHERE, error));
    if (!firth_data_overlap(from, to)) return FIRTH_OK;
    return FIRTH_REFUSE(error, "the two tensors overlap");
}

firth_status firth_transfer_data(const firth_data *from, firth_data *to, firth_error *error) {
    firth_error ignored;
    if (!error) error = &ignored;
    if (!from || !to) return FIRTH_REFUSE(error, "firth_transfer_data needs two tensors");
    firth_target device = from->device ? from->device : to->device;
    FIRTH_TRY(check_transfer(from, to, device, error));
    int64_t size = firth_data_size(from);
    if (to->elements) return firth_copy_bytes(device, to->elements, from->elements, size, error);
    firth_data made = *from;
    made.device = to->device;
    FIRTH_TRY(firth_take_memory_on(made.device, &c_library, size, &made.elements, error));
    firth_status status = firth_copy_bytes(device, made.elements, from->elements, size, error);
    if (status == FIRTH_OK)
        firth_hand_over(to, made, &c_library);
    else
        firth_give_back_memory_on(made.device, &c_library, made.elements);
    return status;
}

void firth_free_data(firth_data *data) {
    if (!data || !data->is_allocated) return;
    const firth_allocator owner = {.release = data->release, .data = data->release_data};
    firth_give_back_memory_on(data->device, &owner, data->elements);
    data->elements = NULL;
    data->is_allocated = false;
}
