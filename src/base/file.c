#include "base/file.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

firth_bytes firth_bytes_of(const char *string) {
    return (firth_bytes){string, strlen(string)};
}

void firth_describe_errno(firth_error *error, const char *path, const char *action) {
    int cause = errno;
    firth_describe(error, firth_in_file(path), "cannot %s: %s", action, strerror(cause));
    errno = cause;
}

static char *copy_string(firth_arena *arena, const char *string) {
    return firth_duplicate(arena, string, strlen(string) + 1, 1);
}

static void close_stream(void *stream) {
    fclose(stream);
}

firth_status firth_open_reader(firth_arena *arena, const char *path, firth_reader *reader,
                               firth_error *error) {
    *reader = (firth_reader){arena, path, fopen(path, "rbe")};
    if (!reader->stream) return firth_fail_errno(error, path, "open");
    firth_defer(arena, close_stream, reader->stream);
    return FIRTH_OK;
}

/* So that a large file is not copied as its text grows. */
static void reserve_for(const firth_reader *reader, size_t limit, firth_text *contents) {
    struct stat about;
    if (fstat(fileno(reader->stream), &about) != 0 || !S_ISREG(about.st_mode)) return;
    contents->capacity = ((size_t)about.st_size < limit ? (size_t)about.st_size : limit) + 1;
    contents->bytes = firth_allocate(reader->arena, contents->capacity, 1);
}

firth_status firth_read_at_most(const firth_reader *reader, size_t limit, firth_text *contents,
                                firth_error *error) {
    *contents = (firth_text){.arena = reader->arena};
    reserve_for(reader, limit, contents);
    char chunk[1 << 16];
    size_t wanted, got;
    do {
        size_t left = limit - contents->length;
        wanted = left < sizeof chunk ? left : sizeof chunk;
        got = fread(chunk, 1, wanted, reader->stream);
        firth_append(contents, chunk, got);
    } while (got == sizeof chunk);
    return ferror(reader->stream) ? firth_fail_errno(error, reader->path, "read") : FIRTH_OK;
}

static firth_status read_start(firth_arena *arena, const char *path, size_t limit,
                               firth_text *contents, firth_error *error) {
    firth_arena *while_open = firth_child_arena(arena);
    firth_reader reader;
    FIRTH_TRY(firth_open_reader(while_open, path, &reader, error));
    reader.arena = arena;
    firth_status status = firth_read_at_most(&reader, limit, contents, error);
    firth_release(while_open);
    return status;
}

firth_status firth_read_file(firth_arena *arena, const char *path, firth_text *contents,
                             firth_error *error) {
    return read_start(arena, path, SIZE_MAX, contents, error);
}

firth_status firth_read_bounded_file(firth_arena *arena, const char *path, int most_mib,
                                     firth_text *contents, firth_error *error) {
    size_t most = (size_t)most_mib << 20;
    struct stat about;
    if (stat(path, &about) != 0 || (size_t)about.st_size <= most) {
        FIRTH_TRY(read_start(arena, path, most + 1, contents, error));
        if (contents->length <= most) return FIRTH_OK;
    }
    return firth_fail(error, firth_in_file(path), FIRTH_UNSUPPORTED,
                      "the file is larger than %d MiB", most_mib);
}

bool firth_read_at(int file, void *bytes, size_t length, int64_t offset) {
    for (size_t done = 0; done < length;) {
        ssize_t got = pread(file, (char *)bytes + done, length - done, offset + (int64_t)done);
        if (!got) errno = EIO;
        if (got <= 0) return false;
        done += (size_t)got;
    }
    return true;
}

bool firth_write_at(int file, const void *bytes, size_t length, int64_t offset) {
    for (size_t done = 0; done < length;) {
        ssize_t put =
            pwrite(file, (const char *)bytes + done, length - done, offset + (int64_t)done);
        if (put <= 0) return false;
        done += (size_t)put;
    }
    return true;
}

firth_status firth_make_folder(firth_arena *arena, const char *path, firth_error *error) {
    if (firth_is_folder(path)) return FIRTH_OK;
    char *prefix = copy_string(arena, path);
    for (char *slash = prefix; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(prefix, 0777); /* a failure that matters shows at the last level */
        *slash = '/';
    }
    if (mkdir(path, 0777) == 0 || (errno == EEXIST && firth_is_folder(path))) return FIRTH_OK;
    return firth_fail_errno(error, path, "make this folder");
}

const char *firth_temporary_folder(firth_arena *arena) {
    const char *named = getenv("TMPDIR");
    const char *folder = named && firth_is_folder(named) ? firth_real_path(arena, named) : NULL;
    return folder ? folder : "/tmp";
}

bool firth_file_exists(const char *path) {
    return access(path, F_OK) == 0;
}

bool firth_is_folder(const char *path) {
    struct stat about;
    return stat(path, &about) == 0 && S_ISDIR(about.st_mode);
}

bool firth_is_special_file(const char *path) {
    struct stat about;
    return stat(path, &about) == 0 && !S_ISREG(about.st_mode);
}

static bool is_in_folder(const char *resolved, const char *folder) {
    char outer[PATH_MAX];
    if (!realpath(folder, outer)) return false;
    size_t length = strcmp(outer, "/") == 0 ? 0 : strlen(outer);
    return strncmp(resolved, outer, length) == 0 && resolved[length] == '/';
}

bool firth_is_beside(firth_arena *arena, const char *path, const char *file) {
    char inner[PATH_MAX], target[PATH_MAX];
    if (!realpath(path, inner)) return false;
    return is_in_folder(inner, firth_folder_of(arena, file)) ||
           (realpath(file, target) && is_in_folder(inner, dirname(target)));
}

bool firth_is_same_file(const char *path, const char *other) {
    struct stat a, b;
    return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

const char *firth_real_path(firth_arena *arena, const char *path) {
    char resolved[PATH_MAX];
    return firth_copy_string(arena, realpath(path, resolved));
}

const char *firth_folder_of(firth_arena *arena, const char *path) {
    return dirname(copy_string(arena, path));
}

const char *firth_path_from(firth_arena *arena, const char *folder, const char *path) {
    return *path == '/' || strcmp(folder, ".") == 0 ? path
                                                    : firth_format(arena, "%s/%s", folder, path);
}

const char *firth_base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *firth_extension(const char *path) {
    const char *dot = strrchr(firth_base_name(path), '.');
    return dot ? dot : "";
}
