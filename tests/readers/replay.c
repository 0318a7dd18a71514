/* Takes libFuzzer's place: gives a target each of the files that the arguments name. */
#include "contract.h"

static firth_status replay(firth_arena *arena, void *path, firth_error *error) {
    firth_text text;
    FIRTH_TRY(firth_read_file(arena, path, &text, error));
    /* The copy ends where the input does, so a sanitizer sees a read past it. */
    LLVMFuzzerTestOneInput(firth_duplicate(arena, text.bytes, text.length, 1), text.length);
    return FIRTH_OK;
}

int main(int count, char **paths) {
    require(count > 1, "there is nothing to replay");
    for (int i = 1; i < count; i++) {
        firth_error error;
        fprintf(stderr, "%s\n", paths[i]);
        require(firth_with_arena(replay, paths[i], &error) == FIRTH_OK, error.message);
    }
    return 0;
}
