/* A map from pointers to pointers. It cannot be listed, so addresses never decide an order.
 * Start one as (firth_map){.arena = arena}. */
#ifndef FIRTH_BASE_MAP_H
#define FIRTH_BASE_MAP_H

#include "base/arena.h"

typedef struct firth_map {
    firth_arena *arena;
    struct firth_map_entry *entries;
    size_t count, capacity;
} firth_map;

void *firth_get(const firth_map *map, const void *key); /* NULL if absent */
void firth_put(firth_map *map, const void *key, const void *value);

/* The map as a table of counters, each 0 until it is added to. */
int firth_tally(const firth_map *map, const void *key);
void firth_add_tally(firth_map *map, const void *key, int amount);
void firth_set_tally(firth_map *map, const void *key, int tally);

#endif
