/* The blocks that compiled code asks its host for, kept from run to run. Once they have grown to
 * what the runs need, arrays whose size depends on data cost no allocation either. */
#ifndef FIRTH_RUN_MEMORY_HEAP_H
#define FIRTH_RUN_MEMORY_HEAP_H

#include "ir/program.h"

enum { FIRTH_MOST_KEPT = 128 };

typedef struct firth_kept_block {
    void *memory;
    int64_t size;
    bool is_in_use;
} firth_kept_block;

/* It starts as zeros, but for the allocator, and serves one run at a time. */
typedef struct firth_heap {
    const firth_allocator *allocator;
    int count;
    firth_kept_block blocks[FIRTH_MOST_KEPT];
} firth_heap;

firth_host firth_host_of(firth_heap *heap, const int *stop);

void *firth_take_from_heap(firth_heap *heap, int64_t size); /* NULL if there is not that much */

/* These two also take memory that came straight from the allocator. */
void firth_return_to_heap(firth_heap *heap, void *memory);

/* Gives memory with the same first `size` bytes, which the heap does not keep. It is a copy if the
 * block is far larger. NULL if there is no memory for that, and the block is then still in use. */
void *firth_take_off_heap(firth_heap *heap, void *memory, int64_t size);

void firth_free_heap(firth_heap *heap);

#endif
