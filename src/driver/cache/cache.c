#include "driver/cache/cache.h"

#include "driver/cache/eviction.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

enum { CHUNK_SIZE = 256 * 1024 };

/* Keys */

static firth_key mix_hash(firth_key key, XXH128_hash_t added) {
    uint64_t both[] = {key.low, key.high, added.low64, added.high64};
    XXH128_hash_t mixed = XXH3_128bits(both, sizeof both);
    return (firth_key){mixed.low64, mixed.high64};
}

firth_key firth_mix_bytes(firth_key key, const void *bytes, size_t length) {
    return mix_hash(key, XXH3_128bits(bytes, length));
}

firth_key firth_mix(firth_key key, const char *string) {
    return firth_mix_bytes(key, string, strlen(string));
}

firth_key firth_mix_all(firth_key key, firth_strings strings) {
    key = firth_mix_bytes(key, &strings.count, sizeof strings.count);
    FIRTH_EACH (string, strings)
        key = firth_mix(key, *string);
    return key;
}

/* As firth_mix_bytes on the start of a file. False, with errno set, if that cannot be read. */
static bool mix_start(firth_key *key, int file, int64_t length) {
    XXH3_state_t *state = XXH3_createState();
    char *chunk = malloc(length < CHUNK_SIZE ? (size_t)length + 1 : CHUNK_SIZE);
    bool is_read = state && chunk && XXH3_128bits_reset(state) == XXH_OK;
    for (int64_t at = 0; is_read && at < length; at += CHUNK_SIZE) {
        size_t size = length - at < CHUNK_SIZE ? (size_t)(length - at) : CHUNK_SIZE;
        is_read = firth_read_at(file, chunk, size, at) &&
                  XXH3_128bits_update(state, chunk, size) == XXH_OK;
    }
    if (is_read) *key = mix_hash(*key, XXH3_128bits_digest(state));
    free(chunk);
    XXH3_freeState(state);
    return is_read;
}

firth_status firth_mix_file(firth_key *key, const char *path, firth_error *error) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) return firth_fail_errno(error, path, "open");
    struct stat about;
    firth_status status = FIRTH_OK;
    if (fstat(file, &about) != 0 || !S_ISREG(about.st_mode))
        status =
            firth_fail(error, firth_in_file(path), FIRTH_BAD_INPUT, "it is not a regular file");
    else if (!mix_start(key, file, about.st_size))
        status = firth_fail_errno(error, path, "read");
    close(file);
    return status;
}

/* The linker's name for the start of the program or library that holds this code. */
extern const ElfW(Ehdr) own_header __asm__("__ehdr_start") __attribute__((visibility("hidden")));

/* The notes of that file include its build ID, which is a hash of all of it. */
static firth_key own_build(void) {
    const char *start = (const char *)&own_header;
    __asm__("" : "+r"(start)); /* the compiler must not take the header for the whole object */
    const ElfW(Phdr) *segments = (const void *)(start + own_header.e_phoff);
    firth_key key = firth_mix((firth_key){0}, FIRTH_VERSION);
    for (int i = 0; i < own_header.e_phnum; i++)
        if (segments[i].p_type == PT_LOAD && !segments[i].p_offset) start -= segments[i].p_vaddr;
    for (int i = 0; i < own_header.e_phnum; i++)
        if (segments[i].p_type == PT_NOTE)
            key = firth_mix_bytes(key, start + segments[i].p_vaddr, segments[i].p_memsz);
    return key;
}

/* The folder */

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
    *cache = (firth_cache){.arena = arena, .folder = find_folder(arena), .build = own_build()};
    if (!cache->folder)
        return firth_fail(error, FIRTH_NOWHERE, FIRTH_SYSTEM_ERROR,
                          "there is no folder for the cache; set FIRTH_CACHE or HOME");
    firth_error cause;
    if (firth_make_folder(arena, cache->folder, &cause) != FIRTH_OK)
        return firth_fail(error, firth_in_file(cache->folder), FIRTH_SYSTEM_ERROR,
                          "%s; set FIRTH_CACHE to another folder for the cache",
                          cause.message + cause.reason_offset);
    return FIRTH_OK;
}

const char *firth_entry_path(const firth_cache *cache, firth_key key, const char *extension) {
    return firth_format(cache->arena, "%s/%016" PRIx64 "%016" PRIx64 "%s", cache->folder, key.high,
                        key.low, extension);
}

/* Entries */

static bool checksum(const char *path, const firth_entry *entry, firth_key *sum) {
    *sum = firth_mix((firth_key){0}, firth_base_name(path));
    return mix_start(sum, entry->file, entry->length);
}

static void close_file(void *file) {
    if (*(int *)file >= 0) close(*(int *)file);
}

static int open_file(firth_arena *arena, const char *path, int flags) {
    int *file = FIRTH_NEW(arena, int);
    *file = -1;
    firth_defer(arena, close_file, file);
    return *file = open(path, flags | O_CLOEXEC | O_NONBLOCK);
}

bool firth_open_entry(firth_arena *arena, const char *path, firth_entry *entry) {
    *entry = (firth_entry){.file = open_file(arena, path, O_RDONLY)};
    struct stat about;
    if (entry->file < 0 || fstat(entry->file, &about) != 0) return false;
    firth_key stated, sum;
    entry->length = about.st_size - (int64_t)sizeof sum;
    if (entry->length < 0 || !firth_read_at(entry->file, &stated, sizeof stated, entry->length) ||
        !checksum(path, entry, &sum) || !firth_is_same_key(stated, sum))
        return false;
    firth_note_use(entry->file, &about);
    return true;
}

firth_status firth_begin_entry(firth_arena *arena, const char *path, int64_t length,
                               firth_entry *entry, firth_error *error) {
    FIRTH_TRY(firth_evict(arena, firth_folder_of(arena, path), length, error));
    *entry = (firth_entry){.length = length};
    FIRTH_TRY(firth_draft_file(arena, path, 0, NULL, &entry->draft, error));
    entry->file = open_file(arena, entry->draft.temporary ? entry->draft.temporary : path, O_RDWR);
    /* A full disk must show here, and not as a signal while a mapping is written. */
    if (entry->file >= 0)
        errno = posix_fallocate(entry->file, 0, length + (int64_t)sizeof(firth_key));
    return errno ? firth_fail_errno(error, path, "write") : FIRTH_OK;
}

firth_status firth_seal_entry(const firth_entry *entry, firth_error *error) {
    firth_key sum;
    if (!checksum(entry->draft.path, entry, &sum) ||
        !firth_write_at(entry->file, &sum, sizeof sum, entry->length))
        return firth_fail_errno(error, entry->draft.path, "write");
    return firth_publish(&entry->draft, error);
}

bool firth_load_entry(firth_arena *arena, const char *path, firth_bytes *contents) {
    firth_arena *while_open = firth_child_arena(arena);
    firth_entry entry;
    bool is_whole = firth_open_entry(while_open, path, &entry);
    if (is_whole) {
        char *bytes = firth_allocate(arena, (size_t)entry.length + 1, 1);
        *contents = (firth_bytes){bytes, (size_t)entry.length};
        is_whole = firth_read_at(entry.file, bytes, contents->length, 0);
    }
    firth_release(while_open);
    return is_whole;
}

firth_status firth_store_entry(firth_arena *arena, const char *path, firth_bytes contents,
                               firth_error *error) {
    firth_arena *while_open = firth_child_arena(arena);
    firth_entry entry;
    FIRTH_TRY(firth_begin_entry(while_open, path, (int64_t)contents.length, &entry, error));
    if (!firth_write_at(entry.file, contents.start, contents.length, 0))
        return firth_fail_errno(error, path, "write");
    FIRTH_TRY(firth_seal_entry(&entry, error));
    firth_release(while_open);
    return FIRTH_OK;
}
