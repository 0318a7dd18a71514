/* Files are read whole and replaced by rename, so a failure never leaves half of one. */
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

/* New contents that wait beside their destination. Unless published, they go with their arena. */
typedef struct firth_draft {
    const char *path;
    const char *temporary; /* NULL for a device or a pipe, which is written directly */
} firth_draft;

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

/* Writes the parts, one after another. A symbolic link is followed, and permissions are kept. */
firth_status firth_draft_file(firth_arena *arena, const char *path, int count,
                              const firth_bytes *parts, firth_draft *draft, firth_error *error);
firth_status firth_publish(const firth_draft *draft, firth_error *error);

/* A draft that is written bit by bit. The stream is closed with the arena. */
firth_status firth_open_draft(firth_arena *arena, const char *path, firth_draft *draft,
                              FILE **stream, firth_error *error);

/* Drafts and publishes. */
firth_status firth_write_file(firth_arena *arena, const char *path, int count,
                              const firth_bytes *parts, firth_error *error);

/* The same for a file that is replaced again and again, and must outlast a crash: it is on the disk
 * before it is renamed. A killed process leaves only PATH.partial, which the next one takes over.
 */
firth_status firth_write_durably(firth_arena *arena, const char *path, int count,
                                 const firth_bytes *parts, firth_error *error);

/* Makes the folder and those above it, where they are missing. */
firth_status firth_make_folder(firth_arena *arena, const char *path, firth_error *error);

/* A new folder inside `parent`. It goes with the arena, after the files made by firth_scratch_file.
 */
firth_status firth_scratch_folder(firth_arena *arena, const char *parent, const char **path,
                                  firth_error *error);
const char *firth_scratch_file(firth_arena *arena, const char *folder, const char *name);

/* With all that is in it. It has the type that firth_defer takes. */
void firth_remove_folder(void *path);

bool firth_file_exists(const char *path);
bool firth_is_folder(const char *path);
bool firth_is_special_file(const char *path); /* it exists, and is not a regular file */
bool firth_is_same_file(const char *path, const char *other);

/* Does the path, once links are followed, lie under the folder of `file`, or under the folder of
 * what `file` links to? Caches of models keep each file as a link into one folder of contents. */
bool firth_is_beside(firth_arena *arena, const char *path, const char *file);

const char *firth_folder_of(firth_arena *arena, const char *path);
const char *firth_path_from(firth_arena *arena, const char *folder,
                            const char *path); /* if relative */
const char *firth_base_name(const char *path);
const char *firth_extension(const char *path); /* with its dot, or "" */

#endif
