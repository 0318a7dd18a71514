#include "sources/growing.h"

#include <stdlib.h>

static void free_bytes(void *growing) {
    free(((firth_growing *)growing)->bytes);
}

firth_growing *firth_start_growing(firth_arena *arena) {
    firth_growing *growing = FIRTH_NEW(arena, firth_growing);
    firth_defer(arena, free_bytes, growing);
    return growing;
}

firth_status firth_enlarge(firth_growing *growing, size_t more, firth_error *error) {
    size_t capacity = growing->length + growing->length / 2 + more + 256;
    char *moved = more < PTRDIFF_MAX / 2 ? realloc(growing->bytes, capacity) : NULL;
    if (!moved) return firth_fail_memory(error);
    growing->bytes = moved;
    growing->capacity = capacity;
    return FIRTH_OK;
}
