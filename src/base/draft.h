/* Files are replaced by rename, so a failure never leaves half of one. */
#ifndef FIRTH_BASE_DRAFT_H
#define FIRTH_BASE_DRAFT_H

#include "base/file.h"

/* New contents that wait beside their destination. Unless published, they go with their arena. */
typedef struct firth_draft {
    const char *path;
    const char *temporary; /* NULL for a device, a pipe or /dev/stdout, which is written directly */
} firth_draft;

/* The open descriptor that a path such as /dev/stdout or /dev/fd/3 leads to, or -1. */
int firth_descriptor_at(firth_arena *arena, const char *path);

/* Writes the parts, one after another. A symbolic link is followed, and permissions are kept. */
firth_status firth_draft_file(firth_arena *arena, const char *path, int count,
                              const firth_bytes *parts, firth_draft *draft, firth_error *error);
firth_status firth_publish(const firth_draft *draft, firth_error *error);

/* Files that belong together: after a failure, all are as they were. The first comes last, so even
 * after a kill, whoever finds that one fresh can trust the others. */
firth_status firth_publish_all(firth_arena *arena, int count, const firth_draft *drafts,
                               firth_error *error);

/* A draft that is written bit by bit, and then finished. The stream is closed with the arena. */
firth_status firth_open_draft(firth_arena *arena, const char *path, firth_draft *draft,
                              FILE **stream, firth_error *error);
firth_status firth_finish_draft(const firth_draft *draft, FILE *stream, firth_error *error);

/* Drafts and publishes. */
firth_status firth_write_file(firth_arena *arena, const char *path, int count,
                              const firth_bytes *parts, firth_error *error);

/* The same for a file that must outlast a crash: it is on the disk before it is renamed. */
firth_status firth_write_durably(firth_arena *arena, const char *path, int count,
                                 const firth_bytes *parts, firth_error *error);

#endif
