#include "run/inputs/files.h"

#include "arrays/npy.h"
#include "base/words.h"
#include "run/inputs/bind.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static firth_status read_member(const firth_bundle *bundle, const firth_member *member,
                                firth_found_array *found, firth_error *error) {
    found->source = firth_member_path(bundle, member->name);
    return firth_read_member(bundle, member, &found->array, error);
}

bool firth_names_file(firth_arena *arena, const char *text) {
    return firth_file_exists(firth_path_in_spec(arena, text, NULL));
}

static firth_status read_rows(firth_arena *arena, const char *spec, const char *name,
                              firth_found_array *found, firth_error *error) {
    FIRTH_TRY(firth_open_source(&(firth_shelf){.arena = arena}, spec, name, &found->rows, error));
    return firth_read_source(arena, found->rows, &found->array, error);
}

/* They make a table of one row, so they take their input's type and axes as a table does. */
static bool read_numbers(firth_arena *arena, const char *text, firth_found_array *found) {
    if (!strchr(text, ',') || firth_names_file(arena, text)) return false;
    firth_strings words = firth_split(arena, text);
    firth_array row =
        firth_make_array(arena, FIRTH_LONG_DOUBLE, &(firth_shape){2, {1, words.count}});
    for (int i = 0; i < words.count; i++) {
        char *end;
        long double number = strtold(words.items[i], &end); /* holds every 64-bit integer */
        if (end == words.items[i] || *end) return false;
        firth_set_real(&row, i, number == truncl(number) ? number : strtod(words.items[i], NULL));
    }
    firth_source *table = FIRTH_NEW(arena, firth_source);
    *table = (firth_source){.is_type_free = true, .rows = 1, .path = text};
    *found = (firth_found_array){row, text, table};
    return true;
}

/* Such text was meant as a list, so that there is no such file would be little help. */
static firth_status check_list(firth_arena *arena, const char *text, const char *name,
                               firth_error *error) {
    if (firth_names_file(arena, text)) return FIRTH_OK;
    if (firth_matches(text, "[[({]*[])}] [[({]*,*"))
        return firth_fail(error, FIRTH_NOWHERE, FIRTH_BAD_INPUT,
                          "give a list without brackets or spaces, as in %s=1,2,3", name);
    if (!strchr(text, ',') || strpbrk(text, ":/")) return FIRTH_OK;
    firth_strings words = firth_split(arena, text);
    const char *const *word = words.items;
    while (word < words.items + words.count - 1 && firth_is_number(*word))
        word++;
    if (!**word)
        return firth_fail(error, FIRTH_NOWHERE, FIRTH_BAD_INPUT,
                          "'%s' is no file, and as a list it lacks a number beside a comma",
                          firth_printable(arena, text));
    return firth_fail(
        error, FIRTH_NOWHERE, FIRTH_BAD_INPUT,
        "'%s' is no file, and its '%s' is no number; give words in a table, as in %s=FILE.csv",
        firth_printable(arena, text), firth_printable(arena, *word), name);
}

bool firth_names_array(firth_arena *arena, const char *text) {
    firth_found_array ignored;
    return firth_names_file(arena, text) || read_numbers(arena, text, &ignored);
}

firth_status firth_read_named(firth_arena *arena, const char *text, const char *name,
                              firth_found_array *found, firth_error *error) {
    if (read_numbers(arena, text, found)) return FIRTH_OK;
    FIRTH_TRY(check_list(arena, text, name, error));
    const char *chosen, *path = firth_path_in_spec(arena, text, &chosen);
    *found = (firth_found_array){.source = path};
    if (!firth_is_bundle(path))
        return chosen || firth_holds_rows(arena, path)
                   ? read_rows(arena, text, name, found, error)
                   : firth_read_exact_npy(arena, path, &found->array, error);
    firth_bundle *bundle = FIRTH_NEW(arena, firth_bundle);
    const firth_member *member;
    FIRTH_TRY(firth_open_bundle(arena, path, bundle, error));
    FIRTH_TRY(firth_choose_member(bundle, chosen, name, &member, error));
    return read_member(bundle, member, found, error);
}

firth_status firth_open_collection(firth_arena *arena, const char *path,
                                   firth_collection *collection, firth_error *error) {
    *collection = (firth_collection){{.arena = arena, .path = path}, firth_is_folder(path)};
    if (collection->is_folder) return FIRTH_OK;
    if (firth_is_bundle(path)) return firth_open_bundle(arena, path, &collection->bundle, error);
    return firth_fail(error, firth_in_file(path), FIRTH_BAD_INPUT,
                      "there is no such folder, and it is not a .npz or .safetensors file");
}

firth_status firth_look_in(const firth_collection *collection, const char *name,
                           firth_found_array *found, firth_error *error) {
    const firth_bundle *bundle = &collection->bundle;
    *found = (firth_found_array){0};
    if (!collection->is_folder) {
        const firth_member *member = firth_find_member(bundle, name);
        return member ? read_member(bundle, member, found, error) : FIRTH_OK;
    }
    const char *path = firth_npy_path(bundle->arena, bundle->path, name);
    if (!firth_file_exists(path)) return FIRTH_OK;
    found->source = path;
    return firth_read_exact_npy(bundle->arena, path, &found->array, error);
}
