#include "driver/cache.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

static firth_key mix_bytes(firth_key key, firth_bytes bytes) {
    XXH128_hash_t added = XXH3_128bits(bytes.start, bytes.length);
    uint64_t both[] = {key.low, key.high, added.low64, added.high64};
    XXH128_hash_t mixed = XXH3_128bits(both, sizeof both);
    return (firth_key){mixed.low64, mixed.high64};
}

firth_key firth_mix(firth_key key, const char *string) {
    return mix_bytes(key, firth_bytes_of(string));
}

firth_key firth_mix_all(firth_key key, firth_strings strings) {
    key = mix_bytes(key, (firth_bytes){(const char *)&strings.count, sizeof strings.count});
    FIRTH_EACH (string, strings)
        key = firth_mix(key, *string);
    return key;
}

firth_status firth_mix_file(firth_arena *arena, firth_key *key, const char *path,
                            firth_error *error) {
    firth_arena *scratch = firth_child_arena(arena);
    firth_text contents;
    FIRTH_TRY(firth_read_file(scratch, path, &contents, error));
    *key = mix_bytes(firth_mix(*key, path), (firth_bytes){contents.bytes, contents.length});
    firth_release(scratch);
    return FIRTH_OK;
}

static const char *find_folder(firth_arena *arena) {
    static const struct {
        const char *variable, *suffix;
    } places[] = {{"FIRTH_CACHE", ""}, {"XDG_CACHE_HOME", "/firth"}, {"HOME", "/.cache/firth"}};
    for (int i = 0; i < FIRTH_COUNT(places); i++) {
        const char *value = getenv(places[i].variable);
        if (value && *value)
            return firth_format(arena, "%s%s%s", *value == '/' ? "" : "./", value,
                                places[i].suffix);
    }
    return NULL;
}

firth_status firth_open_cache(firth_arena *arena, firth_cache *cache, firth_error *error) {
    *cache = (firth_cache){.arena = arena, .folder = find_folder(arena)};
    if (!cache->folder)
        return firth_fail(error, FIRTH_NOWHERE, FIRTH_SYSTEM_ERROR,
                          "there is no folder for the cache; set FIRTH_CACHE or HOME");
    firth_error cause;
    if (firth_make_folder(arena, cache->folder, &cause) != FIRTH_OK)
        return firth_fail(error, firth_in_file(cache->folder), FIRTH_SYSTEM_ERROR,
                          "%s; set FIRTH_CACHE to another folder for the cache",
                          cause.message + cause.reason_offset);
    return firth_mix_file(arena, &cache->build, "/proc/self/exe", error);
}

const char *firth_entry_path(const firth_cache *cache, firth_key key, const char *extension) {
    return firth_format(cache->arena, "%s/%016" PRIx64 "%016" PRIx64 "%s", cache->folder, key.high,
                        key.low, extension);
}

static firth_key checksum(const char *path, firth_bytes contents) {
    return mix_bytes(firth_mix((firth_key){0}, firth_base_name(path)), contents);
}

bool firth_load_entry(firth_arena *arena, const char *path, firth_bytes *contents) {
    firth_text file;
    firth_error ignored;
    if (firth_read_file(arena, path, &file, &ignored) != FIRTH_OK) return false;
    if (file.length < sizeof(firth_key)) return false;
    *contents = (firth_bytes){file.bytes, file.length - sizeof(firth_key)};
    firth_key sum = checksum(path, *contents);
    return memcmp(&sum, file.bytes + contents->length, sizeof sum) == 0;
}

firth_status firth_store_entry(firth_arena *arena, const char *path, firth_bytes contents,
                               firth_error *error) {
    firth_key sum = checksum(path, contents);
    firth_bytes parts[] = {contents, {(const char *)&sum, sizeof sum}};
    return firth_write_file(arena, path, FIRTH_COUNT(parts), parts, error);
}
