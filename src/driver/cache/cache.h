/* Files kept between runs, named by a hash of all that they depend on.
 *
 * An entry appears by rename and ends with a checksum, so any number of processes may share the
 * folder, and an entry that was damaged is simply made again. A new entry first makes room for
 * itself, at the cost of those that were used longest ago. */
#ifndef FIRTH_DRIVER_CACHE_CACHE_H
#define FIRTH_DRIVER_CACHE_CACHE_H

#include "base/file.h"

#include <stdint.h>

typedef struct firth_key {
    uint64_t low, high;
} firth_key;

typedef struct firth_cache {
    firth_arena *arena;
    const char *folder;
    firth_key build; /* of Firth itself: every key starts from it */
} firth_cache;

/* In FIRTH_CACHE, else XDG_CACHE_HOME/firth, else ~/.cache/firth. */
firth_status firth_open_cache(firth_arena *arena, firth_cache *cache, firth_error *error);

/* Each gives the key that also depends on its argument. */
firth_key firth_mix_bytes(firth_key key, const void *bytes, size_t length);
firth_key firth_mix(firth_key key, const char *string);
firth_key firth_mix_all(firth_key key, firth_strings strings);

/* Only the contents count, and they are never all in memory. The file must be a regular one. */
firth_status firth_mix_file(firth_key *key, const char *path, firth_error *error);

static inline bool firth_is_same_key(firth_key a, firth_key b) {
    return a.low == b.low && a.high == b.high;
}

const char *firth_entry_path(const firth_cache *cache, firth_key key, const char *extension);

/* False unless the entry is there and whole. */
bool firth_load_entry(firth_arena *arena, const char *path, firth_bytes *contents);
firth_status firth_store_entry(firth_arena *arena, const char *path, firth_bytes contents,
                               firth_error *error);

/* An entry that is too large to hold in memory. It is closed with its arena. */
typedef struct firth_entry {
    int file;
    int64_t length; /* of its contents */
    firth_draft draft;
} firth_entry;

bool firth_open_entry(firth_arena *arena, const char *path, firth_entry *entry);

/* Reserves `length` zeros on the disk, for the caller to overwrite and then to seal. */
firth_status firth_begin_entry(firth_arena *arena, const char *path, int64_t length,
                               firth_entry *entry, firth_error *error);
firth_status firth_seal_entry(const firth_entry *entry, firth_error *error);

#endif
