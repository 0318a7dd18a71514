#include "arrays.h"

#include "arrays/bundle.h"

#include <string.h>

void require_same(const firth_array *a, const firth_array *b) {
    require(a->type == b->type && a->half == b->half && firth_is_same_shape(&a->shape, &b->shape) &&
                (!firth_array_size(a) || !memcmp(a->elements, b->elements, firth_array_size(a))),
            "two ways of reading give different arrays");
}

firth_status read_whole(firth_arena *arena, const firth_source *source, firth_array *array,
                        firth_error *error) {
    FIRTH_TRY(firth_read_source(arena, source, array, error));
    require(array->shape.extents[0] == source->rows, "rows are missing");
    require(!source->rows || firth_locate_row(source, source->rows - 1).file, "a row has no place");
    for (int64_t row = 0; source->classes.count && row < source->rows; row++) {
        int64_t number = firth_get_element(array, row).integer;
        require(number >= 0 && number < source->classes.count, "a word has no class");
    }
    return FIRTH_OK;
}

void require_rows(firth_arena *arena, const char *path, const char *name,
                  const firth_array *array) {
    const firth_source *source;
    firth_array rows;
    firth_error error;
    if (is_accepted(firth_open_source(&(firth_shelf){.arena = arena}, path, name, &source, &error),
                    &error) &&
        is_accepted(read_whole(arena, source, &rows, &error), &error) && array)
        require_same(array, &rows);
}

firth_status try_bundle(firth_arena *arena, const char *name, firth_bytes input,
                        firth_error *error) {
    firth_bundle bundle;
    FIRTH_TRY(firth_open_bundle(arena, saved_as(arena, name, input), &bundle, error));
    FIRTH_EACH (member, bundle.members) {
        firth_array array;
        bool is_read = is_accepted(firth_read_member(&bundle, member, &array, error), error);
        require_rows(arena, bundle.path, member->name, is_read ? &array : NULL);
    }
    const firth_member *chosen;
    return firth_choose_member(&bundle, NULL, "x", &chosen, error);
}
