/* Bytes whose number is not known in advance. Unlike text in an arena, they leave no old copies
 * behind as they grow, which matters when they are a whole data set. */
#ifndef FIRTH_SOURCES_GROWING_H
#define FIRTH_SOURCES_GROWING_H

#include "base/arena.h"

#include <string.h>

typedef struct firth_growing {
    char *bytes; /* aligned for any type */
    size_t length, capacity;
} firth_growing;

firth_growing *firth_start_growing(firth_arena *arena); /* they are freed with the arena */

firth_status firth_enlarge(firth_growing *growing, size_t more, firth_error *error);

/* Makes room for `more` bytes after the length, which is the caller's to advance. */
static inline firth_status firth_make_way(firth_growing *growing, size_t more, firth_error *error) {
    bool has_room = growing->bytes && more <= growing->capacity - growing->length;
    return has_room ? FIRTH_OK : firth_enlarge(growing, more, error);
}

static inline firth_status firth_add_bytes(firth_growing *growing, const void *bytes, size_t length,
                                           firth_error *error) {
    FIRTH_TRY(firth_make_way(growing, length, error));
    memcpy(growing->bytes + growing->length, bytes, length);
    growing->length += length;
    return FIRTH_OK;
}

#endif
