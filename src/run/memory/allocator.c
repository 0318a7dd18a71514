#define _DEFAULT_SOURCE /* MAP_ANONYMOUS */

#include "run/memory/allocator.h"

#include "base/pages.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { SMALLEST_MAPPING = FIRTH_HUGE_PAGE / 2 };

static bool is_possible(int64_t size) {
    return size >= 0 && size <= INT64_MAX / 2;
}

static int64_t round_up(int64_t size, int64_t unit) {
    return size ? (size + unit - 1) / unit * unit : unit;
}

static void *with_huge_pages(char *memory, int64_t size) {
    if (!memory || size < 2 * FIRTH_HUGE_PAGE) return memory;
    size_t before = -(uintptr_t)memory % FIRTH_HUGE_PAGE;
    firth_prefer_huge_pages(memory + before, ((size_t)size - before) & -(size_t)FIRTH_HUGE_PAGE);
    return memory;
}

/* Code would crash on a block that is out of line, so that counts as none. */
void *firth_take_aligned_memory(const firth_allocator *allocator, int64_t size) {
    if (!is_possible(size)) return NULL;
    size_t whole = (size_t)round_up(size, FIRTH_CACHE_LINE);
    if (!allocator->allocate) return with_huge_pages(aligned_alloc(FIRTH_CACHE_LINE, whole), size);
    void *memory = allocator->allocate(allocator->data, whole, FIRTH_CACHE_LINE);
    if ((uintptr_t)memory % FIRTH_CACHE_LINE == 0) return memory;
    allocator->release(allocator->data, memory);
    return NULL;
}

void *firth_take_memory(const firth_allocator *allocator, int64_t size) {
    if (allocator->allocate || !is_possible(size))
        return firth_take_aligned_memory(allocator, size);
    return with_huge_pages(malloc((size_t)size + 1), size);
}

void firth_give_back_memory(const firth_allocator *allocator, void *memory) {
    if (!allocator->release)
        free(memory);
    else if (memory)
        allocator->release(allocator->data, memory);
}

void *firth_resize_memory(const firth_allocator *allocator, void *memory, int64_t used,
                          int64_t size) {
    if (memory && !allocator->allocate && is_possible(size))
        return realloc(memory, (size_t)size + 1);
    void *moved = firth_take_memory(allocator, size);
    if (!moved || !memory) return moved;
    memcpy(moved, memory, (size_t)(used < size ? used : size));
    firth_give_back_memory(allocator, memory);
    return moved;
}

/* Reserves */

static bool is_mapped(const firth_allocator *allocator, int64_t size) {
    return !allocator->allocate && size >= SMALLEST_MAPPING;
}

static void *map_memory(size_t size) {
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return NULL;
    firth_prefer_huge_pages(memory, size);
    return memory;
}

bool firth_grow_reserve(const firth_allocator *allocator, firth_reserve *reserve, int64_t size) {
    if (!is_possible(size)) return false;
    if (reserve->memory && size <= reserve->size) return true;
    /* Sizes often creep upwards from run to run, and pages that are not touched cost nothing. */
    if (reserve->memory) size += size / 4;
    firth_free_reserve(allocator, reserve);
    bool maps = is_mapped(allocator, size);
    if (maps) size = round_up(size, FIRTH_HUGE_PAGE);
    reserve->memory = maps ? map_memory((size_t)size) : firth_take_aligned_memory(allocator, size);
    if (reserve->memory) reserve->size = size;
    return reserve->memory;
}

void firth_free_reserve(const firth_allocator *allocator, firth_reserve *reserve) {
    if (is_mapped(allocator, reserve->size))
        munmap(reserve->memory, (size_t)reserve->size);
    else
        firth_give_back_memory(allocator, reserve->memory);
    *reserve = (firth_reserve){0};
}
