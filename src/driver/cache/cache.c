/* To hold an entry is to have a shared flock on it, which ends with the process at the latest. */
#include "driver/cache/cache.h"

#include "base/pages.h"
#include "base/scratch_folder.h"
#include "driver/cache/eviction.h"
#include "driver/cache/folder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

firth_status firth_open_cache(firth_arena *arena, firth_cache *cache, firth_error *error) {
    *cache = (firth_cache){.arena = arena, .build = firth_key_of_build()};
    FIRTH_TRY(firth_find_cache_limit(&(int64_t){0}, error));
    return firth_find_cache_folder(arena, &cache->folder, error);
}

const char *firth_entry_path(const firth_cache *cache, firth_key key, const char *extension) {
    return firth_format(cache->arena, "%s/%016" PRIx64 "%016" PRIx64 "%s", cache->folder, key.high,
                        key.low, extension);
}

/* Opening */

/* It covers the name, so an entry cannot pass for another. */
static bool find_checksum(const firth_entry *entry, firth_key *sum) {
    *sum = firth_mix((firth_key){0}, firth_base_name(entry->path));
    return firth_mix_start(sum, entry->file, entry->length);
}

static void close_file(void *file) {
    if (*(int *)file >= 0) close(*(int *)file);
}

/* -1 too if it is being evicted. Where there are no locks, only its recent use protects it. */
static int open_and_hold(firth_arena *arena, const char *path, int flags) {
    int *file = FIRTH_NEW(arena, int);
    *file = -1;
    firth_defer(arena, close_file, file);
    *file = open(path, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, S_IRUSR | S_IWUSR);
    return *file < 0 || (flock(*file, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK) ? -1 : *file;
}

static bool can_be_trusted(const struct stat *about) {
    return S_ISREG(about->st_mode) && about->st_uid == geteuid() &&
           !(about->st_mode & (S_IWGRP | S_IWOTH));
}

bool firth_open_entry(firth_arena *arena, const char *path, firth_entry *entry) {
    if (!firth_is_private_folder(firth_folder_of(arena, path))) return false;
    firth_entry found = {arena, path, .file = open_and_hold(arena, path, O_RDONLY)};
    struct stat about;
    if (found.file < 0 || !firth_is_in_place(found.file, path, &about) || !can_be_trusted(&about))
        return false;
    firth_key stated, sum;
    found.length = about.st_size - (int64_t)sizeof sum;
    if (found.length < 0 || !firth_read_at(found.file, &stated, sizeof stated, found.length) ||
        !find_checksum(&found, &sum) || !firth_is_same_key(stated, sum))
        return false;
    firth_note_use(found.file, &about);
    *entry = found;
    return true;
}

/* Making */

firth_status firth_fail_storing(const firth_entry *entry, firth_error *error) {
    int cause = errno;
    return firth_fail(
        error, firth_in_file(firth_folder_of(entry->arena, entry->path)),
        cause == ENOMEM ? FIRTH_NO_MEMORY : FIRTH_SYSTEM_ERROR,
        "cannot write to the cache: %s; mend that, or set FIRTH_CACHE to another folder",
        strerror(cause));
}

firth_status firth_begin_entry(firth_arena *arena, const char *path, int64_t length,
                               firth_entry *entry, firth_error *error) {
    const char *folder = firth_folder_of(arena, path), *scratch;
    *entry = (firth_entry){arena, path, .length = length};
    FIRTH_TRY(firth_require_private_folder(arena, folder, error)); /* it may have been deleted */
    FIRTH_TRY(firth_evict(arena, folder, length, error));
    if (firth_scratch_folder(arena, folder, &scratch, error) != FIRTH_OK)
        return firth_fail_storing(entry, error);
    entry->draft = firth_path_from(arena, scratch, "draft");
    entry->file = open_and_hold(arena, entry->draft, O_RDWR | O_CREAT);
    /* A full disk must show here, and not as a signal while a mapping is written. */
    if (entry->file >= 0 && fchmod(entry->file, S_IRUSR | S_IWUSR) == 0)
        errno = posix_fallocate(entry->file, 0, length + (int64_t)sizeof(firth_key));
    return errno ? firth_fail_storing(entry, error) : FIRTH_OK;
}

/* A whole entry is never replaced, since those who hold it count on its name. */
static bool publish(firth_entry *entry) {
    if (link(entry->draft, entry->path) == 0 || firth_open_entry(entry->arena, entry->path, entry))
        return true;
    if (firth_is_folder(entry->path)) firth_remove_tree(entry->path);
    return rename(entry->draft, entry->path) == 0;
}

firth_status firth_seal_entry(firth_entry *entry, firth_error *error) {
    const char *scratch = firth_folder_of(entry->arena, entry->draft);
    firth_key sum;
    if (!find_checksum(entry, &sum) ||
        !firth_write_at(entry->file, &sum, sizeof sum, entry->length) || !publish(entry))
        return firth_fail_storing(entry, error);
    firth_remove_tree(scratch);
    return FIRTH_OK;
}

static firth_status store(firth_arena *arena, const char *path, firth_bytes contents,
                          firth_entry *entry, firth_error *error) {
    FIRTH_TRY(firth_begin_entry(arena, path, (int64_t)contents.length, entry, error));
    if (!firth_write_at(entry->file, contents.start, contents.length, 0))
        return firth_fail_storing(entry, error);
    return firth_seal_entry(entry, error);
}

/* Whole entries */

/* A mapping keeps the lock, and takes none of the process's few descriptors. */
static void keep_holding(firth_arena *arena, const firth_entry *entry) {
    firth_map_pages(arena, 1, PROT_NONE, MAP_PRIVATE, entry->file, 0);
}

bool firth_hold_entry(firth_arena *arena, const char *path) {
    firth_arena *while_open = firth_child_arena(arena);
    firth_entry entry;
    bool is_whole = firth_open_entry(while_open, path, &entry);
    if (is_whole) keep_holding(arena, &entry);
    firth_release(while_open);
    return is_whole;
}

firth_status firth_store_entry(firth_arena *arena, const char *path, firth_bytes contents,
                               firth_error *error) {
    firth_arena *while_open = firth_child_arena(arena);
    firth_entry entry;
    firth_status status = store(while_open, path, contents, &entry, error);
    if (status == FIRTH_OK) keep_holding(arena, &entry);
    firth_release(while_open);
    return status;
}

bool firth_recall_entry(firth_arena *arena, const char *path, firth_bytes *contents) {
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

void firth_remember_entry(firth_arena *arena, const char *path, firth_bytes contents) {
    firth_arena *while_open = firth_child_arena(arena);
    store(while_open, path, contents, &(firth_entry){0}, &(firth_error){0});
    firth_release(while_open);
}
