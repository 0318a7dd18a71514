#include "driver/fingerprint.h"

#include "base/dictionary.h"
#include "driver/identifier.h"

#include <ctype.h>
#include <string.h>

/* Of a name or a number, and otherwise 1. */
static size_t token_length(const char *at) {
    bool is_number = isdigit((unsigned char)*at);
    size_t length = 0;
    while (isalnum((unsigned char)at[length]) || at[length] == '_' ||
           (is_number && at[length] == '.'))
        length++;
    return length ? length : 1;
}

static bool is_own_name(firth_arena *arena, const char *word, char next, const char *prefix) {
    if (strncmp(word, prefix, strlen(prefix)) == 0) return true;
    return isalpha((unsigned char)*word) && next != '(' && !firth_is_taken_in_c(arena, word);
}

firth_key firth_mix_code(firth_arena *arena, firth_key key, const char *code, const char *prefix) {
    firth_arena *scratch = firth_child_arena(arena);
    firth_dictionary spellings = {.arena = scratch};
    firth_text plain = {.arena = scratch};
    int own_names = 0;
    for (size_t length; *code; code += length) {
        const char *comment_end = strncmp(code, "/*", 2) == 0 ? strstr(code, "*/") : NULL;
        length = comment_end ? (size_t)(comment_end + 2 - code) : token_length(code);
        if (comment_end || isspace((unsigned char)*code)) continue;
        const char *spelling = firth_look_up_bytes(&spellings, (firth_bytes){code, length});
        if (!spelling) {
            const char *word = firth_format(scratch, "%.*s", (int)length, code);
            spelling = is_own_name(scratch, word, code[length], prefix)
                           ? firth_format(scratch, "@%d", own_names++)
                           : word;
            firth_enter_bytes(&spellings, (firth_bytes){code, length}, spelling);
        }
        firth_append(&plain, spelling, strlen(spelling) + 1);
    }
    key = firth_mix_bytes(key, firth_string(&plain), plain.length);
    firth_release(scratch);
    return key;
}
