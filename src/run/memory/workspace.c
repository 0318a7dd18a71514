#include "run/memory/workspace.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

static void free_workspace(const firth_workspace_pool *pool, firth_workspace *w) {
    if (!w) return;
    firth_free_reserve(pool->allocator, &w->arena);
    firth_free_heap(&w->heap);
    for (int i = 0; i < pool->input_count; i++)
        firth_free_reserve(pool->allocator, &w->seeds[i].kept);
    free(w);
}

static void free_pool(void *data) {
    firth_workspace_pool *pool = data;
    for (int i = 0; i < FIRTH_POOL_SLOTS; i++)
        free_workspace(pool, pool->slots[i].idle);
}

firth_workspace_pool *firth_new_workspace_pool(firth_arena *arena, const firth_allocator *allocator,
                                               int input_count, int result_count) {
    firth_workspace_pool *pool = FIRTH_NEW(arena, firth_workspace_pool);
    pool->allocator = allocator;
    pool->input_count = input_count;
    pool->result_count = result_count;
    firth_defer(arena, free_pool, pool);
    return pool;
}

/* Its arrays follow it, in the same allocation. */
static firth_workspace *new_workspace(const firth_workspace_pool *pool) {
    size_t inputs = (size_t)pool->input_count, results = (size_t)pool->result_count;
    size_t each = FIRTH_MAX_RANK * sizeof(long long) + sizeof(void *);
    size_t each_input = each + sizeof(firth_data) + sizeof(firth_seed_room);
    firth_workspace *w = calloc(1, sizeof *w + inputs * each_input + results * each);
    if (!w) return NULL;
    w->frame.sizes = (long long *)(w + 1);
    w->frame.extents = (long long(*)[FIRTH_MAX_RANK])(w->frame.sizes + inputs * FIRTH_MAX_RANK);
    w->frame.inputs = (const void **)(w->frame.extents + results);
    w->frame.results = (void **)(w->frame.inputs + inputs);
    w->inputs = (firth_data *)(w->frame.results + results);
    w->seeds = (firth_seed_room *)(w->inputs + inputs);
    w->heap.allocator = pool->allocator;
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
    free_workspace(pool, w);
}

firth_status firth_with_workspace(firth_workspace_pool *pool, firth_arena_work *work, void *data,
                                  firth_error *error) {
    firth_workspace *w = firth_take_workspace(pool);
    if (!w) return firth_fail_memory(error);
    firth_loan loan = {w->arena.memory, (size_t)w->arena.size, 0};
    firth_status status = firth_with_loan(&loan, work, data, error);
    if (status == FIRTH_OK) firth_grow_reserve(pool->allocator, &w->arena, (int64_t)loan.asked);
    firth_put_back_workspace(pool, w);
    return status;
}
