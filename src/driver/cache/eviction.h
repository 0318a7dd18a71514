/* Keeps the cache's folder within its limit. An entry's time of change is that of its last use. */
#ifndef FIRTH_DRIVER_CACHE_EVICTION_H
#define FIRTH_DRIVER_CACHE_EVICTION_H

#include "base/arena.h"

#include <sys/stat.h>

void firth_note_use(int file, const struct stat *about);

/* Removes entries until `room` more bytes fit in FIRTH_CACHE_LIMIT megabytes, sparing those in use
 * just now, and removes what killed compilations left behind. Other files are never touched. */
firth_status firth_evict(firth_arena *arena, const char *folder, int64_t room, firth_error *error);

#endif
