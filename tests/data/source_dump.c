/* Prints what a source holds, as JSON, and saves its rows as FOLDER/rows.npy, or each one as
 * FOLDER/N.npy if they differ in shape.
 *
 *   source_dump FOLDER NAME=SPEC...       only the last is printed; the others share its shelf */
#include "arrays/npy.h"
#include "base/draft.h"
#include "sources/source.h"

#include <fenv.h>
#include <jansson.h>
#include <string.h>

static json_t *list_of(firth_strings strings) {
    json_t *list = json_array();
    FIRTH_EACH (string, strings)
        json_array_append_new(list, json_string_nocheck(*string));
    return list;
}

static void describe(firth_arena *arena, const firth_source *source) {
    json_t *places = json_array();
    for (int64_t row = 0; row < source->rows && row < 100; row++) {
        firth_location place = firth_locate_row(source, row);
        json_array_append_new(places, json_pack("[si]", place.file, place.line));
    }
    json_t *about = json_pack("{ss ss sb so so so}", "dtype", firth_name_dtype(source->dtype),
                              "shape", firth_format_shape(arena, &source->shape), "is_mapped",
                              source->is_mapped, "fields", list_of(source->fields), "classes",
                              list_of(source->classes), "places", places);
    json_dumpf(about, stdout, 0);
    json_decref(about);
}

static firth_status save(firth_arena *arena, const char *folder, const char *name,
                         const firth_array *array, firth_error *error) {
    firth_draft draft;
    FIRTH_TRY(firth_draft_npy(arena, firth_npy_path(arena, folder, name), array, &draft, error));
    return firth_publish(&draft, error);
}

static firth_status save_rows(firth_arena *arena, const char *folder, const firth_source *source,
                              firth_error *error) {
    firth_array array;
    if (firth_count_elements(&source->shape) >= 0) {
        FIRTH_TRY(firth_read_source(arena, source, &array, error));
        if (source->is_mapped && !firth_read_at(source->file, array.elements,
                                                firth_array_size(&array) / 2, source->offset))
            return firth_fail_errno(error, source->path, "read");
        return save(arena, folder, "rows", &array, error);
    }
    for (int row = 0; row < source->rows; row++) {
        FIRTH_TRY(source->read(source, row, arena, &array, error));
        FIRTH_TRY(save(arena, folder, firth_format(arena, "%d", row), &array, error));
    }
    return FIRTH_OK;
}

static firth_status dump(firth_arena *arena, void *data, firth_error *error) {
    char **words = data;
    firth_shelf shelf = {.arena = arena};
    for (char **word = words + 1;; word++) {
        const firth_source *source;
        char *spec = *word + strcspn(*word, "=");
        *spec++ = '\0';
        FIRTH_TRY(firth_open_source(&shelf, spec, *word, &source, error));
        if (word[1]) continue;
        FIRTH_TRY(save_rows(arena, *words, source, error));
        describe(arena, source);
        return FIRTH_OK;
    }
}

int main(int count, char **words) {
    firth_error error;
    if (count < 3) return 2;
    fesetround(FE_UPWARD); /* a host may, and it must not change what is read */
    if (firth_with_arena(dump, words + 1, &error) == FIRTH_OK) return 0;
    fprintf(stderr, "%s\n", error.message);
    return 1;
}
