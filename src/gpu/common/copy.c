/* Copies. A small one goes through the run's pinned staging, so it is one more step of a script,
 * with the same addresses in each call. A large one goes straight, and is waited for. */
#include "gpu/common/state.h"

enum { FIRTH_GPU_MOST_STAGED = FIRTH_GPU_STAGING_BYTES / 2 };

FIRTH_GPU_OWN int firth_gpu_locate(firth_gpu_run *run, const void *address,
                                   firth_gpu_place *place) {
    *place = run->device->does.locate(address);
    if (place->side != FIRTH_GPU_ON_ANOTHER) return 1;
    return firth_gpu_fail(FIRTH_GPU_MISUSED, "an array is on another GPU than number %d, %s",
                          run->device->ordinal, run->device->name);
}

/* Staging is free again once the run has finished. */
static int firth_gpu_stage(firth_gpu_run *run, long long bytes, firth_gpu_place *place) {
    if (!run->staging)
        run->staging = (char *)run->device->does.pin(FIRTH_GPU_STAGING_BYTES, &run->staging_handle);
    if (!run->staging) return 0;
    if (run->staged + bytes > FIRTH_GPU_STAGING_BYTES && !firth_gpu_finish(run)) return 0;
    place->address = run->staging + run->staged;
    place->side = FIRTH_GPU_ON_HOST;
    place->allocation = 0;
    run->staged += (bytes + 63) / 64 * 64;
    return 1;
}

static int firth_gpu_note_transfer(firth_gpu_run *run, const firth_gpu_transfer *transfer) {
    void *details = firth_gpu_note(run, FIRTH_GPU_COPY, 0, sizeof *transfer);
    if (details) *(firth_gpu_transfer *)details = *transfer;
    return details != 0;
}

static int firth_gpu_send(firth_gpu_run *run, firth_gpu_transfer transfer) {
    const char *from = transfer.from.address;
    if (!firth_gpu_stage(run, transfer.bytes, &transfer.from)) return 0;
    __builtin_memcpy(transfer.from.address, from, (firth_gpu_size)transfer.bytes);
    return firth_gpu_note_transfer(run, &transfer);
}

static int firth_gpu_receive(firth_gpu_run *run, firth_gpu_transfer transfer, char *before,
                             int element_bytes) {
    firth_gpu_delivery delivery = {transfer.to.address, 0, before, transfer.bytes, element_bytes};
    if (!firth_gpu_stage(run, transfer.bytes, &transfer.to) ||
        !FIRTH_GPU_FIT(run->deliveries, run->deliveries.count + 1))
        return 0;
    delivery.staged = transfer.to.address;
    run->deliveries.items[run->deliveries.count++] = delivery;
    return firth_gpu_note_transfer(run, &transfer);
}

FIRTH_GPU_OWN int firth_gpu_move(firth_gpu_run *run, void *to, const void *from, long long bytes) {
    if (bytes <= 0 || to == from) return 1;
    firth_gpu_transfer transfer;
    transfer.bytes = bytes;
    if (!firth_gpu_locate(run, to, &transfer.to) || !firth_gpu_locate(run, from, &transfer.from))
        return 0;
    long long target = transfer.to.side, source = transfer.from.side;
    if (target == FIRTH_GPU_ON_HOST && source == FIRTH_GPU_ON_HOST) {
        __builtin_memmove(to, from, (firth_gpu_size)bytes);
        return 1;
    }
    if (target == FIRTH_GPU_ON_DEVICE && source == FIRTH_GPU_ON_DEVICE)
        return firth_gpu_note_transfer(run, &transfer);
    if (bytes <= FIRTH_GPU_MOST_STAGED) {
        if (target == FIRTH_GPU_ON_HOST) return firth_gpu_receive(run, transfer, 0, 0);
        if (source == FIRTH_GPU_ON_HOST && target == FIRTH_GPU_ON_DEVICE)
            return firth_gpu_send(run, transfer);
    }
    /* Alone in its script, so that no graph holds the caller's memory. */
    return firth_gpu_flush(run) && firth_gpu_note_transfer(run, &transfer) && firth_gpu_finish(run);
}

FIRTH_GPU_OWN int firth_gpu_move_changes(firth_gpu_run *run, const firth_gpu_range *range) {
    int element_bytes = (int)firth_gpu_least(range->element_bytes, FIRTH_GPU_MOST_STAGED);
    long long piece = FIRTH_GPU_MOST_STAGED - FIRTH_GPU_MOST_STAGED % element_bytes;
    for (long long at = 0; at < range->bytes; at += piece) {
        firth_gpu_transfer transfer;
        transfer.to.address = range->host + at;
        transfer.bytes = firth_gpu_least(piece, range->bytes - at);
        if (!firth_gpu_locate(run, range->device + at, &transfer.from) ||
            !firth_gpu_receive(run, transfer, range->before + at, element_bytes))
            return 0;
    }
    return 1;
}

static inline __attribute__((always_inline)) void
firth_gpu_store_changes(firth_gpu_delivery d, long long first, long long end, firth_gpu_size size) {
    for (long long at = first; at < end; at += (long long)size)
        if (__builtin_memcmp(d.staged + at, d.before + at, size) != 0) {
            __builtin_memcpy(d.to + at, d.staged + at, size);
            __builtin_memcpy(d.before + at, d.staged + at, size);
        }
}

static void firth_gpu_store(firth_gpu_delivery d) {
    if (!d.before) {
        __builtin_memcpy(d.to, d.staged, (firth_gpu_size)d.bytes);
        return;
    }
    long long whole = d.bytes - d.bytes % d.element_bytes;
    if (d.element_bytes == 4)
        firth_gpu_store_changes(d, 0, whole, 4);
    else if (d.element_bytes == 8)
        firth_gpu_store_changes(d, 0, whole, 8);
    else
        firth_gpu_store_changes(d, 0, whole, (firth_gpu_size)d.element_bytes);
    firth_gpu_store_changes(d, whole, d.bytes, 1);
}

FIRTH_GPU_OWN void firth_gpu_deliver(firth_gpu_run *run) {
    for (int i = 0; i < run->deliveries.count; i++)
        firth_gpu_store(run->deliveries.items[i]);
    run->deliveries.count = 0;
    run->staged = 0;
}

FIRTH_GPU_OWN void firth_gpu_copy_now(firth_gpu_run *run, void *to, const void *from,
                                      long long bytes) {
    if (!firth_gpu_is_sound(run)) return;
    run->is_sound = firth_gpu_move(run, to, from, bytes);
    if (run->is_sound && run->deliveries.count)
        run->is_sound = firth_gpu_finish(run);
    else
        run->is_host_behind = 1;
}
