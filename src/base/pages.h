/* Memory that comes straight from the kernel. */
#ifndef FIRTH_BASE_PAGES_H
#define FIRTH_BASE_PAGES_H

#include "base/arena.h"

enum { FIRTH_HUGE_PAGE = 2 << 20 };

/* mmap, undone with the arena. NULL, with errno set, if it fails. */
void *firth_map_pages(firth_arena *arena, size_t size, int protection, int flags, int file,
                      int64_t offset);

/* Asks for transparent huge pages, if the mapping is large enough to gain from them. */
void firth_prefer_huge_pages(void *start, size_t size);

/* Runs `work`, which fills a shared mapping of a file, and meanwhile keeps handing the pages that
 * it has touched over to the file. So they do not pile up in this process. */
firth_status firth_fill_file(void *start, size_t size, firth_status (*work)(void *), void *data);

#endif
