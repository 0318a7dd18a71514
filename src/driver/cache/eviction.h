/* Keeps the cache's folder within its limit. An entry's time of change is that of its last use. */
#ifndef FIRTH_DRIVER_CACHE_EVICTION_H
#define FIRTH_DRIVER_CACHE_EVICTION_H

#include "base/arena.h"

#include <sys/stat.h>

firth_status firth_find_cache_limit(int64_t *bytes, firth_error *error);

void firth_note_use(int file, const struct stat *about);

/* Describes the open file. False if the path no longer leads to it. */
bool firth_is_in_place(int file, const char *path, struct stat *about);

/* Removes what killed processes left behind, and then entries that nothing holds, until one more of
 * `room` bytes fits. Other files are never touched. */
firth_status firth_evict(firth_arena *arena, const char *folder, int64_t room, firth_error *error);

#endif
