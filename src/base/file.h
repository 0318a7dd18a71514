/* Reading files, and questions about paths. base/draft.h writes files. */
#ifndef FIRTH_BASE_FILE_H
#define FIRTH_BASE_FILE_H

#include "base/text.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct firth_bytes {
    const char *start;
    size_t length;
} firth_bytes;

/* An open file, which is closed with its arena. */
typedef struct firth_reader {
    firth_arena *arena;
    const char *path;
    FILE *stream;
} firth_reader;

static inline firth_location firth_in_file(const char *path) {
    return (firth_location){.file = path};
}

firth_bytes firth_bytes_of(const char *string);

/* Describes errno as "PATH: error: cannot ACTION: REASON", and leaves it as it is. */
void firth_describe_errno(firth_error *error, const char *path, const char *action);

#define firth_fail_errno(error, path, action)                                                      \
    (firth_describe_errno(error, path, action),                                                    \
     errno == ENOMEM ? FIRTH_NO_MEMORY : FIRTH_SYSTEM_ERROR)

firth_status firth_open_reader(firth_arena *arena, const char *path, firth_reader *reader,
                               firth_error *error);

/* The next `limit` bytes, or all that are left. Memory follows what is there, not the limit. */
firth_status firth_read_at_most(const firth_reader *reader, size_t limit, firth_text *contents,
                                firth_error *error);

firth_status firth_read_file(firth_arena *arena, const char *path, firth_text *contents,
                             firth_error *error);

/* Refuses a file of more MiB than that, without reading a regular one. */
firth_status firth_read_bounded_file(firth_arena *arena, const char *path, int most_mib,
                                     firth_text *contents, firth_error *error);

/* All of the bytes at an offset of an open file. False, with errno set, if that fails. */
bool firth_read_at(int file, void *bytes, size_t length, int64_t offset);
bool firth_write_at(int file, const void *bytes, size_t length, int64_t offset);

/* Makes the folder and those above it, where they are missing. */
firth_status firth_make_folder(firth_arena *arena, const char *path, firth_error *error);

/* TMPDIR if that is a folder, and else /tmp. The path is absolute. */
const char *firth_temporary_folder(firth_arena *arena);

bool firth_file_exists(const char *path);
bool firth_is_folder(const char *path);
bool firth_is_special_file(const char *path); /* it exists, and is not a regular file */
bool firth_is_same_file(const char *path, const char *other);

/* Does the path, once links are followed, lie under the folder of `file`, or under the folder of
 * what `file` links to? Caches of models keep each file as a link into one folder of contents. */
bool firth_is_beside(firth_arena *arena, const char *path, const char *file);

/* Absolute and without links. NULL, with errno set, unless it exists. */
const char *firth_real_path(firth_arena *arena, const char *path);

/* A relative path is taken to start at the folder. */
const char *firth_path_from(firth_arena *arena, const char *folder, const char *path);

const char *firth_folder_of(firth_arena *arena, const char *path);
const char *firth_base_name(const char *path);
const char *firth_extension(const char *path); /* with its dot, or "" */

#endif
