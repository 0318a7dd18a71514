#include "run/memory/heap.h"

#include "run/memory/allocator.h"

#include <string.h>

enum { TOLERATED_WASTE = 4096 };

static firth_kept_block *find(firth_heap *heap, const void *memory) {
    for (int i = 0; i < heap->count; i++)
        if (heap->blocks[i].memory == memory) return &heap->blocks[i];
    return NULL;
}

static void forget(firth_heap *heap, firth_kept_block *block) {
    *block = heap->blocks[--heap->count];
}

/* The smallest idle block that is large enough, or else the largest, or NULL. */
static firth_kept_block *find_idle(firth_heap *heap, int64_t size) {
    firth_kept_block *best = NULL;
    for (firth_kept_block *b = heap->blocks; b < heap->blocks + heap->count; b++) {
        if (b->is_in_use) continue;
        if (!best ||
            (best->size < size ? b->size > best->size : b->size >= size && b->size < best->size))
            best = b;
    }
    return best;
}

/* A new block replaces one that is too small, so no more are kept than are in use at once. */
void *firth_take_from_heap(firth_heap *heap, int64_t size) {
    if (size < 0) return NULL;
    firth_kept_block *idle = find_idle(heap, size);
    if (idle && idle->size >= size) {
        idle->is_in_use = true;
        return idle->memory;
    }
    if (idle) {
        firth_give_back_memory(heap->allocator, idle->memory);
        forget(heap, idle);
    }
    void *memory = firth_take_aligned_memory(heap->allocator, size);
    if (memory && heap->count < FIRTH_MOST_KEPT)
        heap->blocks[heap->count++] = (firth_kept_block){memory, size, true};
    return memory;
}

static void *allocate(void *heap, long long size) {
    return firth_take_from_heap(heap, size);
}

static void release(void *heap, void *memory) {
    firth_return_to_heap(heap, memory);
}

firth_host firth_host_of(firth_heap *heap, const int *stop) {
    return (firth_host){allocate, release, heap, stop};
}

void firth_return_to_heap(firth_heap *heap, void *memory) {
    firth_kept_block *block = find(heap, memory);
    if (block)
        block->is_in_use = false;
    else
        firth_give_back_memory(heap->allocator, memory);
}

void *firth_take_off_heap(firth_heap *heap, void *memory, int64_t size) {
    firth_kept_block *block = find(heap, memory);
    if (!block) return memory;
    if (block->size <= 2 * size + TOLERATED_WASTE) {
        forget(heap, block);
        return memory;
    }
    void *copy = firth_take_memory(heap->allocator, size);
    if (!copy) return NULL;
    block->is_in_use = false;
    return memcpy(copy, memory, (size_t)size);
}

void firth_free_heap(firth_heap *heap) {
    while (heap->count)
        firth_give_back_memory(heap->allocator, heap->blocks[--heap->count].memory);
}
