#include "sources/growing.h"

#include <stdlib.h>
#include <string.h>

static void free_bytes(void *growing) {
    free(((firth_growing *)growing)->bytes);
}

firth_growing *firth_start_growing(firth_arena *arena) {
    firth_growing *growing = FIRTH_NEW(arena, firth_growing);
    firth_defer(arena, free_bytes, growing);
    return growing;
}

firth_status firth_make_way(firth_growing *growing, size_t more, firth_error *error) {
    if (growing->bytes && more <= growing->capacity - growing->length) return FIRTH_OK;
    size_t capacity = growing->length + growing->length / 2 + more + 256;
    char *moved = more < PTRDIFF_MAX / 2 ? realloc(growing->bytes, capacity) : NULL;
    if (!moved) return firth_fail(error, FIRTH_NOWHERE, FIRTH_NO_MEMORY, "out of memory");
    growing->bytes = moved;
    growing->capacity = capacity;
    return FIRTH_OK;
}

firth_status firth_add_bytes(firth_growing *growing, const void *bytes, size_t length,
                             firth_error *error) {
    FIRTH_TRY(firth_make_way(growing, length, error));
    if (length) memcpy(growing->bytes + growing->length, bytes, length);
    growing->length += length;
    return FIRTH_OK;
}
