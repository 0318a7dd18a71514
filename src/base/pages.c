#define _DEFAULT_SOURCE /* madvise */

#include "base/pages.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <time.h>

enum { SMALLEST_SWEPT = 8 << 20, SWEEP_NANOSECONDS = 4000000 };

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

typedef struct sweep {
    mapping pages;
    atomic_bool is_over;
} sweep;

static void *keep_sweeping(void *data) {
    sweep *s = data;
    while (!s->is_over) {
        nanosleep(&(struct timespec){.tv_nsec = SWEEP_NANOSECONDS}, NULL);
        madvise(s->pages.start, s->pages.size, MADV_DONTNEED);
    }
    return NULL;
}

firth_status firth_fill_file(void *start, size_t size, firth_status (*work)(void *), void *data) {
    sweep s = {{start, size}, false};
    pthread_t sweeper;
    if (size < SMALLEST_SWEPT || pthread_create(&sweeper, NULL, keep_sweeping, &s) != 0)
        return work(data);
    firth_status status = work(data);
    s.is_over = true;
    pthread_join(sweeper, NULL);
    return status;
}
