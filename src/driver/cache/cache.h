/* Files kept between runs, named by a hash of all that they depend on.
 *
 * An entry appears whole and ends with a checksum, so any number of processes may share the folder,
 * and an entry that was damaged is simply made again. A new entry first makes room for itself, at
 * the cost of those that were used longest ago, but of none that a process holds. */
#ifndef FIRTH_DRIVER_CACHE_CACHE_H
#define FIRTH_DRIVER_CACHE_CACHE_H

#include "driver/cache/key.h"

typedef struct firth_cache {
    firth_arena *arena;
    const char *folder;
    firth_key build; /* of Firth itself: every key starts from it */
} firth_cache;

firth_status firth_open_cache(firth_arena *arena, firth_cache *cache, firth_error *error);

const char *firth_entry_path(const firth_cache *cache, firth_key key, const char *extension);

/* Entries that are used by their paths. After a success, the entry is whole, and is held until the
 * arena is released. */
bool firth_hold_entry(firth_arena *arena, const char *path);
firth_status firth_store_entry(firth_arena *arena, const char *path, firth_bytes contents,
                               firth_error *error);

/* Entries that only save work, so nothing is lost if one cannot be stored. */
bool firth_recall_entry(firth_arena *arena, const char *path, firth_bytes *contents);
void firth_remember_entry(firth_arena *arena, const char *path, firth_bytes contents);

/* An entry that is too large for memory. It is held until its arena closes it, and then for as long
 * as a part of it is mapped. */
typedef struct firth_entry {
    firth_arena *arena;
    const char *path, *draft;
    int file;
    int64_t length; /* of its contents */
} firth_entry;

bool firth_open_entry(firth_arena *arena, const char *path, firth_entry *entry);

/* Reserves `length` zeros on the disk, for the caller to overwrite and then to seal. If another
 * process has made the entry meanwhile, sealing opens that one instead. */
firth_status firth_begin_entry(firth_arena *arena, const char *path, int64_t length,
                               firth_entry *entry, firth_error *error);
firth_status firth_seal_entry(firth_entry *entry, firth_error *error);

/* Describes errno, for an entry that could not be written. */
firth_status firth_fail_storing(const firth_entry *entry, firth_error *error);

#endif
