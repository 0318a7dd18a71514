#include "cli/paths.h"

#include "base/draft.h"

#include <string.h>

const char *firth_with_ending(firth_arena *arena, const char *path, const char *ending) {
    int stem = (int)(strlen(path) - strlen(firth_extension(path)));
    return firth_format(arena, "%.*s%s", stem, path, ending);
}

bool firth_would_be_same_file(firth_arena *arena, const char *a, const char *b) {
    return firth_is_same_file(a, b) ||
           (strcmp(firth_base_name(a), firth_base_name(b)) == 0 &&
            firth_is_same_file(firth_folder_of(arena, a), firth_folder_of(arena, b)));
}

firth_status firth_check_writable(firth_arena *arena, const char *path, firth_error *error) {
    if (firth_is_special_file(path) && !firth_is_folder(path)) return FIRTH_OK;
    firth_arena *trial = firth_child_arena(arena);
    FIRTH_TRY(firth_draft_file(trial, path, 0, NULL, &(firth_draft){0}, error));
    firth_release(trial);
    return FIRTH_OK;
}
