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

firth_status firth_protect_neighbour(firth_arena *arena, const char *path, const char *mark,
                                     const char *option, firth_error *error) {
    enum { ENOUGH = 512 };
    if (!firth_file_exists(path) || firth_is_special_file(path)) return FIRTH_OK;
    firth_reader reader;
    firth_text start;
    FIRTH_TRY(firth_open_reader(arena, path, &reader, error));
    FIRTH_TRY(firth_read_at_most(&reader, ENOUGH, &start, error));
    if (!start.length || strstr(firth_string(&start), mark)) return FIRTH_OK;
    return firth_fail(
        error, firth_in_file(path), FIRTH_BAD_INPUT,
        "it would be replaced, and Firth did not write it; move it, or choose another name with %s",
        option);
}
