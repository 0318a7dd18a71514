/* An arena owns whatever dies together.
 *
 * Allocation never returns NULL. When memory runs out, control leaves for the firth_with_arena
 * call that made the arena, which releases everything and returns FIRTH_NO_MEMORY. A resource held
 * across an allocation must therefore be registered with firth_defer. */
#ifndef FIRTH_BASE_ARENA_H
#define FIRTH_BASE_ARENA_H

#include "base/status.h"

#include <stddef.h>

typedef struct firth_arena firth_arena;

typedef firth_status firth_arena_work(firth_arena *arena, void *data, firth_error *error);

/* Runs `work` with a fresh arena, and releases the arena however it ends. */
firth_status firth_with_arena(firth_arena_work *work, void *data, firth_error *error);

/* Memory that an arena uses before it asks for any of its own. */
typedef struct firth_loan {
    char *memory; /* aligned for any type */
    size_t size;
    size_t asked; /* starts as 0, and ends as the size that would have been enough */
} firth_loan;

firth_status firth_with_loan(firth_loan *loan, firth_arena_work *work, void *data,
                             firth_error *error);

/* As firth_with_arena, but after a success the arena lives on until it is dropped. It takes no more
 * allocations. */
firth_status firth_keep_arena(firth_arena_work *work, void *data, firth_arena **kept,
                              firth_error *error);
void firth_drop_arena(firth_arena *kept);

/* An arena that can be released early. It dies with its parent at the latest. */
firth_arena *firth_child_arena(firth_arena *parent);

/* Runs the deferred calls, newest first, and frees the memory. The arena stays usable. */
void firth_release(firth_arena *arena);

/* Zeroed, and aligned for any type. */
void *firth_allocate(firth_arena *arena, size_t count, size_t size)
    __attribute__((returns_nonnull));
void *firth_duplicate(firth_arena *arena, const void *items, size_t count, size_t size)
    __attribute__((returns_nonnull));

/* Calls release(resource) when the arena is released, even if memory runs out in this call. */
void firth_defer(firth_arena *arena, void (*release)(void *), void *resource);

#define FIRTH_NEW(arena, type) ((type *)firth_allocate(arena, 1, sizeof(type)))
#define FIRTH_NEW_ARRAY(arena, type, count)                                                        \
    ((type *)firth_allocate(arena, (size_t)(count), sizeof(type)))

/* A growable array in an arena; all zeros is an empty list. Pushing may move the items. */
#define FIRTH_LIST(type)                                                                           \
    struct {                                                                                       \
        type *items;                                                                               \
        int count, capacity;                                                                       \
    }

typedef FIRTH_LIST(int) firth_numbers;

void *firth_make_room(firth_arena *arena, void *items, int count, int *capacity, size_t size)
    __attribute__((returns_nonnull));

/* Each argument is evaluated once. The value is first, so it may itself push to the list. */
#define FIRTH_PUSH(arena, list, ...)                                                               \
    do {                                                                                           \
        __typeof__(*(list).items) pushed_ = (__VA_ARGS__);                                         \
        __typeof__(list) *list_ = &(list);                                                         \
        list_->items = (__typeof__(list_->items))firth_make_room(                                  \
            arena, (void *)list_->items, list_->count, &list_->capacity, sizeof pushed_);          \
        list_->items[list_->count++] = pushed_;                                                    \
    } while (0)

/* Points `item` at each element in turn. The list is evaluated anew for each, so it must not
 * be a call, and must not grow meanwhile. */
#define FIRTH_EACH(item, list)                                                                     \
    for (__typeof__((list).items + 0) item = (list).items;                                         \
         item && item < (list).items + (list).count; item++)

#define FIRTH_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

#endif
