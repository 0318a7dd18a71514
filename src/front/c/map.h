/* A hash table from short keys of bytes to pointers. Start one as (c_map){.arena = arena}. */
#ifndef FIRTH_FRONT_C_MAP_H
#define FIRTH_FRONT_C_MAP_H

#include "base/arena.h"

typedef struct c_map {
    firth_arena *arena;
    struct c_map_entry **buckets;
    size_t count, bucket_count;
} c_map;

/* Where the key's value is kept; it starts as NULL. The key is copied, and the place is stable. */
void **firth_c_map_at(c_map *map, const void *key, size_t size);
void **firth_c_map_at_pair(c_map *map, const void *first, const void *second);
void **firth_c_map_at_name(c_map *map, const char *name);

/* For a map that is a set of pairs: adds this one, and says whether it was absent. */
bool firth_c_is_new(c_map *map, const void *first, const void *second);

/* The value, or NULL. */
void *firth_c_map_find(const c_map *map, const char *name);

#endif
