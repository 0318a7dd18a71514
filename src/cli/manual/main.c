/* write_manual FOLDER: a step of the build, which is not installed. */
#include "base/draft.h"
#include "cli/manual/manual.h"

#include <stdlib.h>

static const struct {
    const char *name;
    void (*print)(firth_text *out);
} files[] = {
    {"firth.1", firth_print_man_page},
    {"firth.bash", firth_print_bash_completion},
    {"firth.zsh", firth_print_zsh_completion},
    {"firth.fish", firth_print_fish_completion},
};

static firth_status write_files(firth_arena *arena, void *folder, firth_error *error) {
    for (int i = 0; i < FIRTH_COUNT(files); i++) {
        firth_text text = {.arena = arena};
        files[i].print(&text);
        FIRTH_TRY(firth_write_file(arena, firth_path_from(arena, folder, files[i].name), 1,
                                   &(firth_bytes){text.bytes, text.length}, error));
    }
    return FIRTH_OK;
}

int main(int count, char **words) {
    firth_error error = {.message = "usage: write_manual FOLDER"};
    if (count == 2 && firth_with_arena(write_files, words[1], &error) == FIRTH_OK)
        return EXIT_SUCCESS;
    fprintf(stderr, "%s\n", error.message);
    return EXIT_FAILURE;
}
