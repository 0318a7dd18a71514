/* Files kept between runs, named by a hash of all that they depend on.
 *
 * An entry appears by rename and ends with a checksum, so any number of processes may share the
 * folder, and an entry that was damaged is simply made again. */
#ifndef FIRTH_DRIVER_CACHE_H
#define FIRTH_DRIVER_CACHE_H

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
firth_key firth_mix(firth_key key, const char *string);
firth_key firth_mix_all(firth_key key, firth_strings strings);
firth_status firth_mix_file(firth_arena *arena, firth_key *key, const char *path,
                            firth_error *error);

const char *firth_entry_path(const firth_cache *cache, firth_key key, const char *extension);

/* False unless the entry is there and whole. */
bool firth_load_entry(firth_arena *arena, const char *path, firth_bytes *contents);
firth_status firth_store_entry(firth_arena *arena, const char *path, firth_bytes contents,
                               firth_error *error);

#endif
