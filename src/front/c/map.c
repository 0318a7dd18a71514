#include "front/c/map.h"

#include <stdint.h>
#include <string.h>

typedef struct c_map_entry {
    struct c_map_entry *next;
    void *value;
    size_t size;
    char key[];
} entry;

static entry **bucket(const c_map *map, const void *key, size_t size) {
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)key)[i]) * 0x100000001b3;
    return &map->buckets[(hash ^ hash >> 32) & (map->bucket_count - 1)];
}

static entry *find(const c_map *map, const void *key, size_t size) {
    entry *e = map->count ? *bucket(map, key, size) : NULL;
    while (e && (e->size != size || memcmp(e->key, key, size) != 0))
        e = e->next;
    return e;
}

static void link_entry(c_map *map, entry *e) {
    entry **head = bucket(map, e->key, e->size);
    e->next = *head;
    *head = e;
}

static void grow(c_map *map) {
    c_map old = *map;
    map->bucket_count = old.bucket_count ? 4 * old.bucket_count : 16;
    map->buckets = FIRTH_NEW_ARRAY(map->arena, entry *, map->bucket_count);
    for (size_t i = 0; i < old.bucket_count; i++)
        for (entry *e = old.buckets[i], *next; e; e = next) {
            next = e->next;
            link_entry(map, e);
        }
}

void **firth_c_map_at(c_map *map, const void *key, size_t size) {
    entry *e = find(map, key, size);
    if (e) return &e->value;
    if (map->count == map->bucket_count) grow(map);
    e = firth_allocate(map->arena, 1, sizeof *e + size);
    e->size = size;
    memcpy(e->key, key, size);
    link_entry(map, e);
    map->count++;
    return &e->value;
}

void **firth_c_map_at_pair(c_map *map, const void *first, const void *second) {
    const void *key[] = {first, second};
    return firth_c_map_at(map, (const void *)key, sizeof key);
}

void **firth_c_map_at_name(c_map *map, const char *name) {
    return firth_c_map_at(map, name, strlen(name));
}

bool firth_c_is_new(c_map *map, const void *first, const void *second) {
    void **seen = firth_c_map_at_pair(map, first, second);
    bool is_new = !*seen;
    *seen = map;
    return is_new;
}

void *firth_c_map_find(const c_map *map, const char *name) {
    const entry *e = find(map, name, strlen(name));
    return e ? e->value : NULL;
}
