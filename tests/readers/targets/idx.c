/* IDX files, plain or gzipped. */
#include "arrays/idx.h"
#include "arrays.h"
#include "sources/contents.h"

firth_status try_input(firth_arena *arena, firth_bytes input, firth_error *error) {
    if (firth_starts_as_gzip(input)) require_rows(arena, saved_as(arena, "x.gz", input), "x", NULL);
    if (!firth_starts_as_idx(input)) return FIRTH_OK;
    firth_stored stored;
    FIRTH_TRY(firth_view_idx(arena, scratch_path(arena, "x"), input, &stored, error));
    firth_array array = stored.array;
    array.elements = firth_duplicate(arena, array.elements, firth_array_size(&array), 1);
    firth_swap_bytes(&array);
    require_rows(arena, saved_as(arena, "x", input), "x", &array);
    return FIRTH_OK;
}
