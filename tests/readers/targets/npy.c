/* .npy files, and .npz archives of them. What is read must survive being written. */
#include "arrays/npy.h"
#include "arrays.h"
#include "sources/contents.h"

static void require_round_trip(firth_arena *arena, const firth_array *array) {
    firth_bytes start = firth_npy_start(arena, array, 0);
    firth_text file = {.arena = arena};
    firth_append(&file, start.start, start.length);
    firth_append(&file, array->elements, firth_array_size(array));
    firth_stored stored;
    firth_error error;
    require(firth_view_npy(arena, "", (firth_bytes){file.bytes, file.length}, &stored, &error) ==
                FIRTH_OK,
            "a written file is refused");
    require_same(array, &stored.array);
}

/* As a stream's reader asks for the header. */
static void read_bit_by_bit(firth_arena *arena, const char *path, firth_bytes input) {
    firth_bytes start = {input.start, 0};
    for (size_t more; (more = firth_npy_header_lacks(start)); start.length += more)
        if (more > input.length - start.length) return;
    firth_npy_header header;
    firth_error error;
    is_accepted(firth_parse_npy_start(arena, path, start, &header, &error), &error);
}

firth_status try_input(firth_arena *arena, firth_bytes input, firth_error *error) {
    if (firth_starts_with(input, "PK")) return try_bundle(arena, "x.npz", input, error);
    const char *path = saved_as(arena, "x.npy", input);
    read_bit_by_bit(arena, path, input);
    firth_stored stored;
    firth_array array;
    bool is_viewed = is_accepted(firth_view_npy(arena, path, input, &stored, error), error);
    firth_status status = firth_read_exact_npy(arena, path, &array, error);
    require(is_viewed == (status == FIRTH_OK), "only one way of reading takes the file");
    FIRTH_TRY(status);
    require_rows(arena, path, "x", &array);
    require_round_trip(arena, &array);
    return FIRTH_OK;
}
