#include "base/draft.h"

#include "base/scratch_folder.h"
#include "base/words.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_LINKS = 40 };

/* Its file may be a log with more in it, so it is never opened again or replaced. */
static int descriptor_named(const char *path) {
    if (strcmp(path, "/dev/stdout") == 0) return STDOUT_FILENO;
    if (strcmp(path, "/dev/stderr") == 0) return STDERR_FILENO;
    if (!firth_matches(path, "/dev/fd/[0-9]* /proc/self/fd/[0-9]*")) return -1;
    return (int)strtol(firth_base_name(path), NULL, 10);
}

/* Where links lead, even if nothing is there yet. */
static const char *follow_links(firth_arena *arena, const char *path) {
    char target[PATH_MAX];
    for (int links = 0; links < MOST_LINKS && descriptor_named(path) < 0; links++) {
        ssize_t length = readlink(path, target, sizeof target);
        if (length < 0) break;
        path = firth_path_from(arena, firth_folder_of(arena, path),
                               firth_format(arena, "%.*s", (int)length, target));
    }
    return path;
}

int firth_descriptor_at(firth_arena *arena, const char *path) {
    return descriptor_named(follow_links(arena, path));
}

static firth_status place(firth_arena *arena, const char *path, firth_draft *draft,
                          firth_error *error) {
    *draft = (firth_draft){.path = follow_links(arena, path)};
    if (descriptor_named(draft->path) >= 0) return FIRTH_OK;
    if (firth_is_special_file(path)) {
        draft->path = path; /* a link in /proc may lead to a pipe that has no name */
        return FIRTH_OK;
    }
    const char *folder;
    if (firth_scratch_folder(arena, firth_folder_of(arena, draft->path), &folder, error))
        return firth_fail_errno(error, path, "write");
    draft->temporary = firth_path_from(arena, folder, "draft");
    return FIRTH_OK;
}

static bool keep_permissions(const firth_draft *draft, FILE *stream) {
    struct stat old;
    if (!draft->temporary || stat(draft->path, &old) != 0) return true;
    (void)!fchown(fileno(stream), (uid_t)-1, old.st_gid); /* only a member of that group may */
    return fchmod(fileno(stream), old.st_mode & 0777) == 0;
}

static FILE *open_for_writing(const char *path) {
    if (descriptor_named(path) < 0) return fopen(path, "wbe");
    int copy = fcntl(descriptor_named(path), F_DUPFD_CLOEXEC, 0);
    FILE *stream = copy < 0 ? NULL : fdopen(copy, "wb");
    if (copy >= 0 && !stream) close(copy);
    return stream;
}

static void close_stream(void *stream) {
    fclose(stream);
}

static firth_status start(firth_arena *while_open, const char *path, const firth_draft *draft,
                          FILE **stream, firth_error *error) {
    *stream = open_for_writing(draft->temporary ? draft->temporary : draft->path);
    if (!*stream) return firth_fail_errno(error, path, "write");
    firth_defer(while_open, close_stream, *stream);
    return keep_permissions(draft, *stream) ? FIRTH_OK : firth_fail_errno(error, path, "write");
}

/* Over a network, a full disk or a quota may show only as a descriptor is closed. */
static bool flush(FILE *stream) {
    return fflush(stream) == 0 && !ferror(stream) &&
           close(fcntl(fileno(stream), F_DUPFD_CLOEXEC, 0)) == 0;
}

firth_status firth_open_draft(firth_arena *arena, const char *path, firth_draft *draft,
                              FILE **stream, firth_error *error) {
    FIRTH_TRY(place(arena, path, draft, error));
    return start(arena, path, draft, stream, error);
}

firth_status firth_finish_draft(const firth_draft *draft, FILE *stream, firth_error *error) {
    return flush(stream) ? FIRTH_OK : firth_fail_errno(error, draft->path, "write");
}

firth_status firth_draft_file(firth_arena *arena, const char *path, int count,
                              const firth_bytes *parts, firth_draft *draft, firth_error *error) {
    FIRTH_TRY(place(arena, path, draft, error));
    firth_arena *while_open = firth_child_arena(arena);
    FILE *stream;
    FIRTH_TRY(start(while_open, path, draft, &stream, error));
    for (int i = 0; i < count && !ferror(stream); i++)
        if (parts[i].length) fwrite(parts[i].start, parts[i].length, 1, stream);
    if (!flush(stream)) return firth_fail_errno(error, path, "write");
    firth_release(while_open);
    return FIRTH_OK;
}

firth_status firth_publish(const firth_draft *draft, firth_error *error) {
    if (draft->temporary && rename(draft->temporary, draft->path) != 0)
        return firth_fail_errno(error, draft->path, "write");
    return FIRTH_OK;
}

/* What a draft replaces gets a second name, where the file system has such. */
typedef struct predecessor {
    const char *path;
    bool is_missing;
} predecessor;

static firth_status keep_predecessor(firth_arena *arena, const firth_draft *draft,
                                     predecessor *kept, firth_error *error) {
    if (!draft->temporary) return FIRTH_OK;
    kept->path = firth_format(arena, "%s.replaced", draft->temporary);
    if (link(draft->path, kept->path) == 0) return FIRTH_OK;
    *kept = (predecessor){NULL, errno == ENOENT};
    return errno == ENOSPC || errno == EDQUOT ? firth_fail_errno(error, draft->path, "write")
                                              : FIRTH_OK;
}

static void take_back(const firth_draft *draft, predecessor kept) {
    if (kept.path) rename(kept.path, draft->path);
    if (kept.is_missing) unlink(draft->path);
}

firth_status firth_publish_all(firth_arena *arena, int count, const firth_draft *drafts,
                               firth_error *error) {
    predecessor *kept = FIRTH_NEW_ARRAY(arena, predecessor, count);
    for (int i = 1; i < count; i++)
        FIRTH_TRY(keep_predecessor(arena, &drafts[i], &kept[i], error));
    for (int i = count - 1; i >= 0; i--) {
        firth_status status = firth_publish(&drafts[i], error);
        if (status == FIRTH_OK) continue;
        while (++i < count)
            take_back(&drafts[i], kept[i]);
        return status;
    }
    return FIRTH_OK;
}

static bool sync_path(const char *path) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    bool is_synced = file >= 0 && fsync(file) == 0;
    return file >= 0 && close(file) == 0 && is_synced;
}

static firth_status publish_durably(firth_arena *arena, const firth_draft *draft,
                                    firth_error *error) {
    const char *folder = firth_folder_of(arena, draft->path);
    if (!sync_path(draft->temporary)) return firth_fail_errno(error, draft->path, "write");
    FIRTH_TRY(firth_publish(draft, error));
    sync_path(folder); /* some file systems cannot, and the file is whole either way */
    return FIRTH_OK;
}

static firth_status replace(firth_arena *arena, const char *path, int count,
                            const firth_bytes *parts, bool is_durable, firth_error *error) {
    firth_arena *scratch = firth_child_arena(arena);
    firth_draft draft;
    firth_status status = firth_draft_file(scratch, path, count, parts, &draft, error);
    if (status == FIRTH_OK && draft.temporary)
        status =
            is_durable ? publish_durably(scratch, &draft, error) : firth_publish(&draft, error);
    firth_release(scratch);
    return status;
}

firth_status firth_write_file(firth_arena *arena, const char *path, int count,
                              const firth_bytes *parts, firth_error *error) {
    return replace(arena, path, count, parts, false, error);
}

firth_status firth_write_durably(firth_arena *arena, const char *path, int count,
                                 const firth_bytes *parts, firth_error *error) {
    /* Each time, since what a killed writer left may take the room that this needs. */
    firth_sweep_scratch(firth_folder_of(arena, follow_links(arena, path)));
    return replace(arena, path, count, parts, true, error);
}
