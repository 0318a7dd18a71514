#include "run/files.h"

#include "arrays/npy.h"

#include <string.h>

static const firth_member *find_member(const firth_bundle *bundle, const char *name) {
    FIRTH_EACH (member, bundle->members)
        if (strcmp(member->name, name) == 0) return member;
    return NULL;
}

static firth_status read_member(const firth_bundle *bundle, const firth_member *member,
                                firth_found_array *found, firth_error *error) {
    found->source = firth_member_path(bundle, member->name);
    return firth_read_member(bundle, member, &found->array, error);
}

static firth_status fail_member(const firth_bundle *bundle, const char *name, firth_error *error) {
    firth_strings names = {0};
    FIRTH_EACH (member, bundle->members)
        FIRTH_PUSH(bundle->arena, names, member->name);
    return firth_fail(error, firth_in_file(bundle->path), FIRTH_BAD_INPUT,
                      "it has no array '%s'; it has %s", name,
                      names.count ? firth_join(bundle->arena, names) : "none");
}

/* The path in the text. `member` is what follows it and a colon, or NULL. */
static const char *split(firth_arena *arena, const char *text, const char **member) {
    *member = NULL;
    if (firth_file_exists(text)) return text;
    for (const char *colon = strchr(text, ':'); colon; colon = strchr(colon + 1, ':')) {
        const char *path = firth_format(arena, "%.*s", (int)(colon - text), text);
        if (!firth_is_bundle(path)) continue;
        *member = colon + 1;
        return path;
    }
    return text;
}

bool firth_names_file(firth_arena *arena, const char *text) {
    const char *member;
    return firth_file_exists(split(arena, text, &member));
}

firth_status firth_read_named(firth_arena *arena, const char *text, const char *name,
                              firth_found_array *found, firth_error *error) {
    const char *chosen, *path = split(arena, text, &chosen);
    found->source = path;
    if (!firth_is_bundle(path)) return firth_read_exact_npy(arena, path, &found->array, error);
    firth_bundle *bundle = FIRTH_NEW(arena, firth_bundle);
    FIRTH_TRY(firth_open_bundle(arena, path, bundle, error));
    const firth_member *member = find_member(bundle, chosen ? chosen : name);
    if (!member && !chosen && bundle->members.count == 1) member = bundle->members.items;
    return member ? read_member(bundle, member, found, error)
                  : fail_member(bundle, chosen ? chosen : name, error);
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
    found->source = NULL;
    if (!collection->is_folder) {
        const firth_member *member = find_member(bundle, name);
        return member ? read_member(bundle, member, found, error) : FIRTH_OK;
    }
    const char *path = firth_npy_path(bundle->arena, bundle->path, name);
    if (!firth_file_exists(path)) return FIRTH_OK;
    found->source = path;
    return firth_read_exact_npy(bundle->arena, path, &found->array, error);
}
