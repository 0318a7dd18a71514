/* A run's blocks. It keeps them for its next call, which then allocates nothing and sees the same
 * addresses. It keeps no more idle bytes than its largest call has used. */
#include "gpu/common/state.h"
#include "gpu/spares.h"

static void firth_gpu_free_block(firth_gpu_run *run, int index) {
    firth_gpu_block *block = &run->blocks.items[index];
    if (block->is_on_host)
        __builtin_free(block->address);
    else
        run->device->does.release(block->address);
    run->blocks.count--;
    __builtin_memmove(block, block + 1,
                      (firth_gpu_size)(run->blocks.count - index) * sizeof *block);
}

FIRTH_GPU_OWN void firth_gpu_free_blocks(firth_gpu_run *run) {
    while (run->blocks.count)
        firth_gpu_free_block(run, run->blocks.count - 1);
    __builtin_free(run->blocks.items);
}

static void firth_gpu_give_back_idle(firth_gpu_run *run) {
    for (int i = run->blocks.count - 1; i >= 0; i--)
        if (!run->blocks.items[i].is_taken) firth_gpu_free_block(run, i);
    firth_gpu_lock(&run->device->pooling);
    for (firth_gpu_module *module = run->device->modules; module; module = module->next)
        firth_gpu_free_idle_runs(module);
    firth_gpu_unlock(&run->device->pooling);
#ifndef FIRTH_GPU_ONLY
    firth_gpu_free_spares(run->device);
#endif
}

/* Tries for `*bytes`, and settles for `needed`. */
static char *firth_gpu_allocate_about(firth_gpu_run *run, long long needed, long long *bytes) {
    void *address = run->device->does.allocate(*bytes);
    if (address || firth_gpu_last_trouble()->cause != FIRTH_GPU_FULL) return (char *)address;
    firth_gpu_last_trouble()->cause = 0;
    firth_gpu_give_back_idle(run);
    *bytes = needed;
    return (char *)run->device->does.allocate(needed);
}

FIRTH_GPU_OWN void *firth_gpu_obtain(firth_gpu_run *run, long long bytes) {
    if (bytes == 0) bytes = 1;
    return firth_gpu_allocate_about(run, bytes, &bytes);
}

/* Up to an eighth more, so that sizes that creep up seldom need a new block. */
static long long firth_gpu_round_up(long long bytes) {
    long long step = 256;
    while (step <= bytes / 16)
        step *= 2;
    return bytes > __LONG_LONG_MAX__ / 2 ? bytes : (bytes + step - 1) / step * step;
}

static int firth_gpu_suits(const firth_gpu_run *run, const firth_gpu_block *block,
                           long long bytes) {
    if (run->device->is_exact) return block->bytes == bytes;
    return block->bytes >= bytes && (block->bytes - (64 << 10)) / 4 <= bytes;
}

static firth_gpu_block *firth_gpu_add_block(firth_gpu_run *run, long long bytes, int is_on_host) {
    if (!FIRTH_GPU_FIT(run->blocks, run->blocks.count + 1)) return 0;
    firth_gpu_block block = {0, bytes, 0, is_on_host, 0};
    if (bytes > 0 && !run->device->is_exact) block.bytes = firth_gpu_round_up(bytes);
    block.address = is_on_host ? (char *)firth_gpu_zeros(block.bytes)
                               : firth_gpu_allocate_about(run, bytes, &block.bytes);
    if (!block.address) return 0;
    run->blocks.items[run->blocks.count] = block;
    return &run->blocks.items[run->blocks.count++];
}

FIRTH_GPU_OWN char *firth_gpu_take(firth_gpu_run *run, long long bytes, int is_on_host) {
    if (bytes < 0) {
        firth_gpu_describe(FIRTH_GPU_FULL, "out of device memory: a size does not fit in 63 bits");
        return 0;
    }
    if (bytes == 0) bytes = 1;
    firth_gpu_block *best = 0;
    for (int i = 0; i < run->blocks.count; i++) {
        firth_gpu_block *block = &run->blocks.items[i];
        if (!block->is_taken && block->is_on_host == is_on_host &&
            firth_gpu_suits(run, block, bytes) && (!best || block->bytes < best->bytes))
            best = block;
    }
    if (!best && !(best = firth_gpu_add_block(run, bytes, is_on_host))) return 0;
    best->is_taken = 1;
    best->last_call = run->calls;
    return best->address;
}

FIRTH_GPU_OWN void *firth_gpu_reserve(firth_gpu_run *run, void *old, long long bytes) {
    if (!firth_gpu_is_sound(run)) return 0;
    for (int i = 0; old && i < run->blocks.count; i++) {
        firth_gpu_block *block = &run->blocks.items[i];
        if (block->address != old) continue;
        if (bytes >= 0 && (run->device->is_exact ? bytes == block->bytes : bytes <= block->bytes))
            return old;
        if (!(run->is_sound = firth_gpu_finish(run))) return 0;
        block->is_taken = 0;
        if (run->device->is_exact) firth_gpu_free_block(run, i);
        break;
    }
    char *address = firth_gpu_take(run, bytes, 0);
    run->is_sound = address != 0;
    return address;
}

static int firth_gpu_stalest(const firth_gpu_run *run) {
    const firth_gpu_block *blocks = run->blocks.items;
    int stalest = -1;
    for (int i = 0; i < run->blocks.count; i++)
        if (!blocks[i].is_taken && (stalest < 0 || blocks[i].last_call < blocks[stalest].last_call))
            stalest = i;
    return stalest;
}

FIRTH_GPU_OWN void firth_gpu_return_blocks(firth_gpu_run *run) {
    long long used = 0, idle = 0;
    for (int i = 0; i < run->blocks.count; i++)
        *(run->blocks.items[i].is_taken ? &used : &idle) += run->blocks.items[i].bytes;
    if (used > run->peak_bytes && !run->device->is_exact) run->peak_bytes = used;
    while (idle > run->peak_bytes) {
        int stalest = firth_gpu_stalest(run);
        idle -= run->blocks.items[stalest].bytes;
        firth_gpu_free_block(run, stalest);
    }
    for (int i = 0; i < run->blocks.count; i++)
        run->blocks.items[i].is_taken = 0;
}
