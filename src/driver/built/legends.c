#include "driver/built/legends.h"

#include "driver/identifier.h"
#include "driver/model_words.h"

static void print_words(firth_text *out, const char *title, firth_strings words) {
    if (!words.count) return;
    firth_print(out, "/* %s:\n", firth_comment_text(out->arena, title));
    for (int i = 0; i < words.count; i++)
        firth_print(out, " *   %-3d %s\n", i, firth_comment_text(out->arena, words.items[i]));
    firth_print(out, " */\n\n");
}

firth_status firth_print_legends(firth_text *out, const firth_model_file *file,
                                 const firth_program *program, firth_error *error) {
    firth_arena *arena = out->arena;
    firth_metadata metadata;
    FIRTH_TRY(firth_read_metadata(arena, file, &metadata, error));
    firth_model_words words;
    FIRTH_EACH (input, program->inputs) {
        FIRTH_TRY(firth_find_model_words(arena, &metadata, input->name, &words, error));
        print_words(out, firth_format(arena, "The columns of %s", input->name), words.fields);
        for (int i = 0; i < words.legend.count; i++)
            print_words(out, firth_format(arena, "The words of column %d of %s", i, input->name),
                        words.legend.items[i]);
    }
    FIRTH_EACH (result, program->results) {
        FIRTH_TRY(firth_find_model_words(arena, &metadata, result->name, &words, error));
        print_words(out, firth_format(arena, "The columns of %s", result->name), words.fields);
        print_words(out, firth_format(arena, "The classes of %s", result->name), words.classes);
    }
    return FIRTH_OK;
}
