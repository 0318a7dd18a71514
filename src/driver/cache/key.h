/* A hash of all that something depends on. */
#ifndef FIRTH_DRIVER_CACHE_KEY_H
#define FIRTH_DRIVER_CACHE_KEY_H

#include "base/file.h"

typedef struct firth_key {
    uint64_t low, high;
} firth_key;

firth_key firth_key_of_build(void); /* of Firth itself */

/* Each gives the key that also depends on its argument. */
firth_key firth_mix_bytes(firth_key key, const void *bytes, size_t length);
firth_key firth_mix(firth_key key, const char *string);
firth_key firth_mix_all(firth_key key, firth_strings strings);

/* Only the contents count, and they are never all in memory. The file must be a regular one. */
firth_status firth_mix_file(firth_key *key, const char *path, firth_error *error);

/* The same for the start of an open file. False, with errno set, if that cannot be read. */
bool firth_mix_start(firth_key *key, int file, int64_t length);

static inline bool firth_is_same_key(firth_key a, firth_key b) {
    return a.low == b.low && a.high == b.high;
}

#endif
