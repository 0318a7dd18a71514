/* Command lines that are kept as text. */
#ifndef FIRTH_BASE_WORDS_H
#define FIRTH_BASE_WORDS_H

#include "base/text.h"

/* Splits at blanks as a shell does, with its quotes and backslashes, but expands nothing. False if
 * a quote is left open. */
bool firth_split_words(firth_arena *arena, const char *text, firth_strings *words);

/* Appends the words of `text`, which blanks alone separate. NULL has none. */
void firth_add_words(firth_arena *arena, firth_strings *words, const char *text);

/* Does the word match one of the shell's patterns, which blanks separate? */
bool firth_matches(const char *word, const char *patterns);

void firth_add_all(firth_arena *arena, firth_strings *words, firth_strings more);

#endif
