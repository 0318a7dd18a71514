#include "base/words.h"

#include <fnmatch.h>
#include <string.h>

static const char blanks[] = " \t\r\n";

static bool escapes_next(const char *c, char quote) {
    return *c == '\\' && c[1] && quote != '\'' && (!quote || strchr("\"\\$`", c[1]));
}

bool firth_split_words(firth_arena *arena, const char *text, firth_strings *words) {
    char quote = 0;
    while (*(text += strspn(text, blanks))) {
        firth_text word = {.arena = arena};
        for (; *text && (quote || !strchr(blanks, *text)); text++) {
            if (escapes_next(text, quote))
                firth_append(&word, ++text, 1);
            else if (*text == quote)
                quote = 0;
            else if (!quote && strchr("'\"", *text))
                quote = *text;
            else
                firth_append(&word, text, 1);
        }
        FIRTH_PUSH(arena, *words, firth_string(&word));
    }
    return !quote;
}

void firth_add_words(firth_arena *arena, firth_strings *words, const char *text) {
    while (text && *(text += strspn(text, blanks))) {
        int length = (int)strcspn(text, blanks);
        FIRTH_PUSH(arena, *words, firth_format(arena, "%.*s", length, text));
        text += length;
    }
}

bool firth_matches(const char *word, const char *patterns) {
    char pattern[64];
    for (size_t length; (length = strcspn(patterns += strspn(patterns, " "), " "));
         patterns += length) {
        if (length >= sizeof pattern) continue;
        memcpy(pattern, patterns, length);
        pattern[length] = '\0';
        if (fnmatch(pattern, word, 0) == 0) return true;
    }
    return false;
}

void firth_add_all(firth_arena *arena, firth_strings *words, firth_strings more) {
    FIRTH_EACH (word, more)
        FIRTH_PUSH(arena, *words, *word);
}
