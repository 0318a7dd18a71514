#include "run/inputs/files.h"

#include "arrays/npy.h"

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

firth_status firth_read_named(firth_arena *arena, const char *text, const char *name,
                              firth_found_array *found, firth_error *error) {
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
