/* The memory of runs. It comes from the caller's allocator or, if that is all zeros, from the C
 * library and the kernel. */
#ifndef FIRTH_RUN_MEMORY_ALLOCATOR_H
#define FIRTH_RUN_MEMORY_ALLOCATOR_H

#include "base/cpu.h"
#include "base/status.h"

/* Aligned for any type, and to a cache line. NULL if there is not that much. */
void *firth_take_memory(const firth_allocator *allocator, int64_t size);
void *firth_take_aligned_memory(const firth_allocator *allocator, int64_t size);
void firth_give_back_memory(const firth_allocator *allocator, void *memory); /* takes NULL too */

/* As realloc, for memory of which `used` bytes count. */
void *firth_resize_memory(const firth_allocator *allocator, void *memory, int64_t used,
                          int64_t size);

/* Memory that is kept from run to run. It starts as zeros. */
typedef struct firth_reserve {
    void *memory; /* aligned to a cache line */
    int64_t size;
} firth_reserve;

/* Makes it at least this large, losing the contents. False if there is not that much. */
bool firth_grow_reserve(const firth_allocator *allocator, firth_reserve *reserve, int64_t size);
void firth_free_reserve(const firth_allocator *allocator, firth_reserve *reserve);

#endif
