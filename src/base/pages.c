#define _DEFAULT_SOURCE /* madvise */

#include "base/pages.h"

#include <sys/mman.h>

typedef struct mapping {
    void *start;
    size_t size;
} mapping;

static void unmap(void *data) {
    const mapping *m = data;
    if (m->start) munmap(m->start, m->size);
}

void *firth_map_pages(firth_arena *arena, size_t size, int protection, int flags, int file,
                      int64_t offset) {
    mapping *m = FIRTH_NEW(arena, mapping);
    firth_defer(arena, unmap, m);
    void *start = mmap(NULL, size, protection, flags, file, offset);
    if (start != MAP_FAILED) *m = (mapping){start, size};
    return m->start;
}

void firth_prefer_huge_pages(void *start, size_t size) {
    if (size >= FIRTH_HUGE_PAGE) madvise(start, size, MADV_HUGEPAGE);
}
