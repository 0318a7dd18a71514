#include "driver/cache/eviction.h"

#include "base/file.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    DEFAULT_MEGABYTES = 8192,
    KEY_DIGITS = 32,
    MINUTE = 60,
    DAY = 24 * 60 * MINUTE,
};

typedef struct kept_file {
    const char *path;
    int64_t size;
    time_t used;
} kept_file;

typedef FIRTH_LIST(kept_file) kept_files;

void firth_note_use(int file, const struct stat *about) {
    if (time(NULL) - about->st_mtime >= MINUTE) futimens(file, NULL);
}

static firth_status find_limit(int64_t *bytes, firth_error *error) {
    const char *text = getenv("FIRTH_CACHE_LIMIT");
    char *end = NULL;
    int64_t megabytes = text && *text ? strtoll(text, &end, 10) : DEFAULT_MEGABYTES;
    if (!(end && *end) && megabytes >= 0 && !__builtin_mul_overflow(megabytes, 1 << 20, bytes))
        return FIRTH_OK;
    return firth_fail(error, FIRTH_NOWHERE, FIRTH_BAD_INPUT,
                      "FIRTH_CACHE_LIMIT is a number of megabytes, not '%s'", text);
}

static bool is_entry(const char *name) {
    return strspn(name, "0123456789abcdef") == KEY_DIGITS && name[KEY_DIGITS] == '.';
}

static bool is_scratch(const char *name) {
    return strlen(name) == strlen(".firth-XXXXXX") && strncmp(name, ".firth-", 7) == 0;
}

static void close_folder(void *folder) {
    closedir(folder);
}

static kept_files sweep(firth_arena *arena, const char *path) {
    kept_files files = {0};
    DIR *folder = opendir(path);
    if (!folder) return files;
    firth_defer(arena, close_folder, folder);
    for (const struct dirent *item; (item = readdir(folder));) {
        if (!is_entry(item->d_name) && !is_scratch(item->d_name)) continue;
        const char *inner = firth_format(arena, "%s/%s", path, item->d_name);
        struct stat about;
        if (lstat(inner, &about) != 0) continue;
        kept_file file = {inner, about.st_size, about.st_mtime};
        if (is_entry(item->d_name))
            FIRTH_PUSH(arena, files, file);
        else if (time(NULL) - file.used > DAY)
            firth_remove_folder((void *)file.path);
    }
    return files;
}

static int compare_use(const void *a, const void *b) {
    time_t first = ((const kept_file *)a)->used, second = ((const kept_file *)b)->used;
    return (first > second) - (first < second);
}

firth_status firth_evict(firth_arena *arena, const char *folder, int64_t room, firth_error *error) {
    int64_t limit, total = room;
    FIRTH_TRY(find_limit(&limit, error));
    firth_arena *scratch = firth_child_arena(arena);
    kept_files files = sweep(scratch, folder);
    FIRTH_EACH (file, files)
        total += file->size;
    if (files.count) qsort(files.items, (size_t)files.count, sizeof *files.items, compare_use);
    /* What was used just now may be about to be loaded, by this process or by another. */
    FIRTH_EACH (file, files) {
        if (total <= limit || time(NULL) - file->used < 2 * MINUTE) break;
        remove(file->path);
        total -= file->size;
    }
    firth_release(scratch);
    return FIRTH_OK;
}
