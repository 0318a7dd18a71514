#define _DEFAULT_SOURCE /* MAP_ANONYMOUS */

#include "run/workspace.h"

#include "base/pages.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { SMALLEST_MAPPING = FIRTH_HUGE_PAGE / 2 };

static void free_memory(firth_workspace *w) {
    if (w->size >= SMALLEST_MAPPING)
        munmap(w->memory, (size_t)w->size);
    else
        free(w->memory);
    w->memory = NULL;
    w->size = 0;
}

static void *map_memory(size_t size) {
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return NULL;
    firth_prefer_huge_pages(memory, size);
    return memory;
}

bool firth_reserve_workspace(firth_workspace *w, int64_t size) {
    if (size < 0 || size > INT64_MAX / 2) return false;
    if (w->memory && size <= w->size) return true;
    /* Sizes often creep upwards from run to run, and pages that are not touched cost nothing. */
    if (w->memory) size += size / 4;
    free_memory(w);
    bool is_mapped = size + FIRTH_CACHE_LINE >= SMALLEST_MAPPING;
    int64_t unit = is_mapped ? FIRTH_HUGE_PAGE : FIRTH_CACHE_LINE;
    size = (size / unit + 1) * unit;
    w->memory =
        is_mapped ? map_memory((size_t)size) : aligned_alloc(FIRTH_CACHE_LINE, (size_t)size);
    if (w->memory) w->size = size;
    return w->memory;
}

static void free_workspace(firth_workspace *w) {
    if (w) free_memory(w);
    free(w);
}

static void free_pool(void *data) {
    firth_workspace_pool *pool = data;
    for (int i = 0; i < FIRTH_POOL_SLOTS; i++)
        free_workspace(pool->slots[i].idle);
}

firth_workspace_pool *firth_new_workspace_pool(firth_arena *arena, int input_count,
                                               int result_count) {
    firth_workspace_pool *pool = FIRTH_NEW(arena, firth_workspace_pool);
    pool->input_count = input_count;
    pool->result_count = result_count;
    firth_defer(arena, free_pool, pool);
    return pool;
}

/* The frame's arrays follow it, in the same allocation. */
static firth_workspace *new_workspace(const firth_workspace_pool *pool) {
    size_t inputs = (size_t)pool->input_count, results = (size_t)pool->result_count;
    size_t each = FIRTH_MAX_RANK * sizeof(long long) + sizeof(void *);
    firth_workspace *w = calloc(1, sizeof *w + (inputs + results) * each);
    if (!w) return NULL;
    w->frame.sizes = (long long *)(w + 1);
    w->frame.extents = (long long(*)[FIRTH_MAX_RANK])(w->frame.sizes + inputs * FIRTH_MAX_RANK);
    w->frame.inputs = (const void **)(w->frame.extents + results);
    w->frame.results = (void **)(w->frame.inputs + inputs);
    w->brief_inputs = -1;
    return w;
}

/* Each thread starts from a slot of its own, so threads seldom touch one cache line. */
static int home_slot(void) {
    return (int)(((uint64_t)pthread_self() * 0x9e3779b97f4a7c15 >> 32) % FIRTH_POOL_SLOTS);
}

firth_workspace *firth_take_workspace(firth_workspace_pool *pool) {
    for (int i = 0, home = home_slot(); i < FIRTH_POOL_SLOTS; i++) {
        firth_workspace *_Atomic *idle = &pool->slots[(home + i) % FIRTH_POOL_SLOTS].idle;
        if (!atomic_load_explicit(idle, memory_order_relaxed)) continue;
        firth_workspace *taken = atomic_exchange_explicit(idle, NULL, memory_order_acquire);
        if (taken) return taken;
    }
    return new_workspace(pool);
}

void firth_put_back_workspace(firth_workspace_pool *pool, firth_workspace *w) {
    for (int i = 0, home = home_slot(); i < FIRTH_POOL_SLOTS; i++) {
        firth_workspace *none = NULL;
        if (atomic_compare_exchange_strong_explicit(
                &pool->slots[(home + i) % FIRTH_POOL_SLOTS].idle, &none, w, memory_order_release,
                memory_order_relaxed))
            return;
    }
    free_workspace(w);
}
