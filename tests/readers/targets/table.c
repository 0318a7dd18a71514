/* Tables of text. A first line such as `:a,b` is no part of the table, but chooses its columns. */
#include "sources/tables/table.h"
#include "arrays.h"

#include <string.h>

static const char *take_list(firth_arena *arena, firth_bytes *input) {
    const char *end =
        firth_starts_with(*input, ":") ? memchr(input->start, '\n', input->length) : 0;
    if (!end) return NULL;
    size_t length = (size_t)(end - input->start) + 1;
    const char *list = firth_format(arena, "%.*s", (int)length - 2, input->start + 1);
    *input = (firth_bytes){end + 1, input->length - length};
    return list;
}

static firth_status read_columns(firth_arena *arena, const firth_contents *file,
                                 firth_table **known, const char *list, firth_array *array,
                                 firth_error *error) {
    firth_source source = {.name = file->path, .path = file->path};
    FIRTH_TRY(firth_rows_of_table(arena, file, known, list, &source, error));
    return read_whole(arena, &source, array, error);
}

firth_status try_input(firth_arena *arena, firth_bytes input, firth_error *error) {
    const char *list = take_list(arena, &input);
    if (!firth_starts_as_text(input)) return FIRTH_OK;
    firth_contents file = {scratch_path(arena, "x.csv"), .bytes = input};
    firth_table *known = NULL, *fresh = NULL;
    firth_array all, later, alone;
    is_accepted(read_columns(arena, &file, &known, NULL, &all, error), error);
    if (!list) return FIRTH_OK;

    /* Columns do not depend on which were taken before them. */
    bool is_read = is_accepted(read_columns(arena, &file, &known, list, &later, error), error);
    firth_status status = read_columns(arena, &file, &fresh, list, &alone, error);
    require(is_read == (status == FIRTH_OK), "only one way of reading takes the columns");
    if (is_read) require_same(&later, &alone);
    return status;
}
