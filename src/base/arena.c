#include "base/arena.h"

#include <limits.h>
#include <setjmp.h>
#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Under AddressSanitizer each allocation is a block of its own, so that overruns are seen. */
#ifdef __SANITIZE_ADDRESS__
enum { BLOCK_SIZE = 0 };
#else
enum { BLOCK_SIZE = 64 * 1024 };
#endif

typedef struct block {
    struct block *previous;
    max_align_t bytes[];
} block;

typedef struct deferred {
    struct deferred *previous;
    void (*release)(void *);
    void *resource;
} deferred;

struct firth_arena {
    block *blocks;
    char *free;
    size_t free_size;
    deferred *deferred;
    jmp_buf *out_of_memory;
    firth_loan *loan; /* or NULL; shared with its children */
};

static char *add_block(firth_arena *arena, size_t size) {
    block *added = calloc(1, sizeof(block) + size);
    if (!added) return NULL;
    added->previous = arena->blocks;
    arena->blocks = added;
    return (char *)added->bytes;
}

static size_t round_up(size_t size) {
    return ((size ? size - 1 : 0) / alignof(max_align_t) + 1) * alignof(max_align_t);
}

static void *borrow(firth_loan *loan, size_t size) {
    size_t start = loan->asked;
    loan->asked += round_up(size);
    return loan->asked <= loan->size ? memset(loan->memory + start, 0, size) : NULL;
}

static void *try_allocate(firth_arena *arena, size_t size) {
    void *borrowed = arena->loan ? borrow(arena->loan, size) : NULL;
    if (borrowed) return borrowed;
    if (size + 1 > BLOCK_SIZE / 4) return add_block(arena, size);
    size = round_up(size);
    if (size > arena->free_size) {
        char *bytes = add_block(arena, BLOCK_SIZE);
        if (!bytes) return NULL;
        arena->free = bytes;
        arena->free_size = BLOCK_SIZE;
    }
    arena->free += size;
    arena->free_size -= size;
    return arena->free - size;
}

void *firth_allocate(firth_arena *arena, size_t count, size_t size) {
    void *bytes = size && count > PTRDIFF_MAX / size ? NULL : try_allocate(arena, count * size);
    if (!bytes) longjmp(*arena->out_of_memory, 1);
    return bytes;
}

void *firth_duplicate(firth_arena *arena, const void *items, size_t count, size_t size) {
    void *copy = firth_allocate(arena, count, size);
    if (count) memcpy(copy, items, count * size);
    return copy;
}

void *firth_make_room(firth_arena *arena, void *items, int count, int *capacity, size_t size) {
    if (items && count < *capacity) return items;
    if (count > INT_MAX / 2) longjmp(*arena->out_of_memory, 1);
    *capacity = count < 2 ? 4 : 2 * count;
    void *moved = firth_allocate(arena, (size_t)*capacity, size);
    if (items) memcpy(moved, items, (size_t)count * size);
    return moved;
}

void firth_defer(firth_arena *arena, void (*release)(void *), void *resource) {
    deferred *call = try_allocate(arena, sizeof *call);
    if (!call) {
        release(resource);
        longjmp(*arena->out_of_memory, 1);
    }
    *call = (deferred){arena->deferred, release, resource};
    arena->deferred = call;
}

void firth_release(firth_arena *arena) {
    for (deferred *call = arena->deferred; call; call = call->previous)
        call->release(call->resource);
    while (arena->blocks) {
        block *previous = arena->blocks->previous;
        free(arena->blocks);
        arena->blocks = previous;
    }
    *arena = (firth_arena){.out_of_memory = arena->out_of_memory, .loan = arena->loan};
}

static void release_child(void *child) {
    firth_release(child);
}

firth_arena *firth_child_arena(firth_arena *parent) {
    firth_arena *child = FIRTH_NEW(parent, firth_arena);
    *child = (firth_arena){.out_of_memory = parent->out_of_memory, .loan = parent->loan};
    firth_defer(parent, release_child, child);
    return child;
}

/* The arena lives in the caller's frame, so longjmp leaves its contents defined. */
static firth_status run_guarded(firth_arena *arena, firth_arena_work *work, void *data,
                                firth_error *error) {
    if (setjmp(*arena->out_of_memory)) return firth_fail_memory(error);
    return work(arena, data, error);
}

firth_status firth_with_arena(firth_arena_work *work, void *data, firth_error *error) {
    return firth_with_loan(NULL, work, data, error);
}

firth_status firth_with_loan(firth_loan *loan, firth_arena_work *work, void *data,
                             firth_error *error) {
    jmp_buf out_of_memory;
    firth_arena arena = {.out_of_memory = &out_of_memory, .loan = loan};
    firth_status status = run_guarded(&arena, work, data, error);
    firth_release(&arena);
    return status;
}

firth_status firth_keep_arena(firth_arena_work *work, void *data, firth_arena **kept,
                              firth_error *error) {
    jmp_buf out_of_memory;
    firth_arena *arena = calloc(1, sizeof *arena);
    if (!arena) return firth_fail_memory(error);
    arena->out_of_memory = &out_of_memory;
    firth_status status = run_guarded(arena, work, data, error);
    arena->out_of_memory = NULL;
    if (status == FIRTH_OK)
        *kept = arena;
    else
        firth_drop_arena(arena);
    return status;
}

void firth_drop_arena(firth_arena *kept) {
    firth_release(kept);
    free(kept);
}
