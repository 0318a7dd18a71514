/* All the bytes of a file: mapped if it is a regular one, read if it is a pipe, and inflated if it
 * is gzipped. */
#ifndef FIRTH_SOURCES_CONTENTS_H
#define FIRTH_SOURCES_CONTENTS_H

#include "base/file.h"

typedef struct firth_contents {
    const char *path;
    firth_bytes bytes;
    bool is_mapped;
    int file; /* if it is mapped */
} firth_contents;

firth_status firth_load_contents(firth_arena *arena, const char *path, firth_contents *contents,
                                 firth_error *error);

bool firth_starts_with(firth_bytes bytes, const char *magic);
bool firth_starts_as_gzip(firth_bytes bytes);

#endif
