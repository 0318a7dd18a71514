#include "arrays/bundle.h"

#include "base/file.h"

#include <string.h>

static const char *show(const firth_bundle *bundle, const char *name) {
    return firth_excerpt(bundle->arena, name, strlen(name));
}

static bool is_npz(const char *path) {
    return strcmp(firth_extension(path), ".npz") == 0;
}

bool firth_is_bundle(const char *path) {
    return is_npz(path) || strcmp(firth_extension(path), ".safetensors") == 0;
}

firth_status firth_open_bundle(firth_arena *arena, const char *path, firth_bundle *bundle,
                               firth_error *error) {
    *bundle = (firth_bundle){.arena = arena, .path = path};
    return is_npz(path) ? firth_open_npz(bundle, error) : firth_open_safetensors(bundle, error);
}

const firth_member *firth_find_member(const firth_bundle *bundle, const char *name) {
    FIRTH_EACH (member, bundle->members)
        if (strcmp(member->name, name) == 0) return member;
    return NULL;
}

firth_status firth_choose_member(const firth_bundle *bundle, const char *chosen, const char *usual,
                                 const firth_member **member, firth_error *error) {
    const char *name = chosen ? chosen : usual;
    *member = firth_find_member(bundle, name);
    if (!*member && !chosen && bundle->members.count == 1) *member = bundle->members.items;
    if (*member) return FIRTH_OK;
    firth_strings names = {0};
    FIRTH_EACH (other, bundle->members)
        FIRTH_PUSH(bundle->arena, names, show(bundle, other->name));
    return firth_fail(error, firth_in_file(bundle->path), FIRTH_BAD_INPUT,
                      "it has no array '%s'; it has %s", show(bundle, name),
                      names.count ? firth_join(bundle->arena, names) : "none");
}

firth_status firth_read_member(const firth_bundle *bundle, const firth_member *member,
                               firth_array *array, firth_error *error) {
    return bundle->read(bundle, member, array, error);
}

const char *firth_member_path(const firth_bundle *bundle, const char *name) {
    return firth_format(bundle->arena, "%s['%s']", bundle->path, show(bundle, name));
}
