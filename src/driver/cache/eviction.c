#include "driver/cache/eviction.h"

#include "base/file.h"
#include "base/scratch_folder.h"
#include "base/words.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

enum {
    DEFAULT_MEGABYTES = 8192,
    MOST_ENTRIES = 10000, /* each new one looks at them all */
    BLOCK_BYTES = 4096,
    KEY_DIGITS = 32,
};

typedef struct kept_file {
    const char *path;
    int64_t size;
    double used;
} kept_file;

typedef FIRTH_LIST(kept_file) kept_files;

firth_status firth_find_cache_limit(int64_t *bytes, firth_error *error) {
    const char *text = getenv("FIRTH_CACHE_LIMIT");
    char *end = NULL;
    int64_t megabytes = text && *text ? strtoll(text, &end, 10) : DEFAULT_MEGABYTES;
    if (!(end && *end) && megabytes >= 0 && !__builtin_mul_overflow(megabytes, 1 << 20, bytes))
        return FIRTH_OK;
    return firth_fail(error, FIRTH_NOWHERE, FIRTH_BAD_INPUT,
                      "FIRTH_CACHE_LIMIT is a number of megabytes, not '%s'", text);
}

void firth_note_use(int file, const struct stat *about) {
    enum { MINUTE = 60 }; /* over a network, each change makes all readers fetch the file again */
    if (time(NULL) - about->st_mtime >= MINUTE) futimens(file, NULL);
}

bool firth_is_in_place(int file, const char *path, struct stat *about) {
    struct stat named;
    return fstat(file, about) == 0 && lstat(path, &named) == 0 && about->st_ino == named.st_ino;
}

/* The folder may be one that the user keeps files in, and MD5 names those in the same way. */
static bool is_entry(const char *name) {
    return strspn(name, "0123456789abcdef") == KEY_DIGITS &&
           firth_matches(name + KEY_DIGITS, ".model .o .ports .reach .so");
}

static int64_t in_whole_blocks(int64_t bytes) {
    return (bytes / BLOCK_BYTES + 1) * BLOCK_BYTES;
}

static void close_folder(void *folder) {
    closedir(folder);
}

static int compare_use(const void *a, const void *b) {
    double first = ((const kept_file *)a)->used, second = ((const kept_file *)b)->used;
    return (first > second) - (first < second);
}

static kept_files list_oldest_first(firth_arena *arena, const char *path) {
    kept_files files = {0};
    DIR *folder = opendir(path);
    if (!folder) return files;
    firth_defer(arena, close_folder, folder);
    for (const struct dirent *item; (item = readdir(folder));) {
        if (!is_entry(item->d_name)) continue;
        const char *inner = firth_path_from(arena, path, item->d_name);
        struct stat about;
        if (lstat(inner, &about) != 0) continue;
        double used = (double)about.st_mtime + 1e-9 * (double)about.st_mtim.tv_nsec;
        FIRTH_PUSH(arena, files, (kept_file){inner, in_whole_blocks(about.st_size), used});
    }
    if (files.count) qsort(files.items, (size_t)files.count, sizeof *files.items, compare_use);
    return files;
}

/* NFS gives this lock only to a writer. What cannot be opened for either is no entry in use. */
static bool remove_unless_held(const char *path) {
    const int flags = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
    int file = open(path, O_RDWR | flags);
    if (file < 0) file = open(path, O_RDONLY | flags);
    if (file < 0 && errno == ENOENT) return true;
    bool is_free = file < 0 || ((flock(file, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) &&
                                firth_is_in_place(file, path, &(struct stat){0}));
    if (is_free) firth_remove_tree(path);
    if (file >= 0) close(file);
    return is_free;
}

firth_status firth_evict(firth_arena *arena, const char *folder, int64_t room, firth_error *error) {
    int64_t limit, total = in_whole_blocks(room) + firth_sweep_scratch(folder);
    FIRTH_TRY(firth_find_cache_limit(&limit, error));
    firth_arena *scratch = firth_child_arena(arena);
    kept_files files = list_oldest_first(scratch, folder);
    int count = files.count + 1;
    FIRTH_EACH (file, files)
        total += file->size;
    FIRTH_EACH (file, files) {
        if (total <= limit && count <= MOST_ENTRIES) break;
        if (!remove_unless_held(file->path)) continue;
        total -= file->size;
        count--;
    }
    firth_release(scratch);
    return FIRTH_OK;
}
