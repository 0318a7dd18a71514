#include "base/map.h"

#include <stdint.h>

typedef struct firth_map_entry {
    const void *key;
    union {
        const void *value;
        int tally;
    };
} entry;

static entry *find(const firth_map *map, const void *key) {
    size_t at = (size_t)(((uint64_t)(uintptr_t)key * 0x9e3779b97f4a7c15U) >> 32);
    for (;; at++) {
        entry *candidate = &map->entries[at & (map->capacity - 1)];
        if (!candidate->key || candidate->key == key) return candidate;
    }
}

static void grow(firth_map *map) {
    firth_map old = *map;
    map->capacity = old.capacity ? 4 * old.capacity : 8;
    map->entries = FIRTH_NEW_ARRAY(map->arena, entry, map->capacity);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].key) *find(map, old.entries[i].key) = old.entries[i];
}

static entry *find_or_add(firth_map *map, const void *key) {
    if (2 * map->count >= map->capacity) grow(map);
    entry *found = find(map, key);
    if (!found->key) map->count++;
    found->key = key;
    return found;
}

void *firth_get(const firth_map *map, const void *key) {
    return map->count ? (void *)find(map, key)->value : NULL;
}

void firth_put(firth_map *map, const void *key, const void *value) {
    find_or_add(map, key)->value = value;
}

int firth_tally(const firth_map *map, const void *key) {
    return map->count ? find(map, key)->tally : 0;
}

void firth_add_tally(firth_map *map, const void *key, int amount) {
    find_or_add(map, key)->tally += amount;
}

void firth_set_tally(firth_map *map, const void *key, int tally) {
    find_or_add(map, key)->tally = tally;
}
