/* A map from strings to pointers. Start one as (firth_dictionary){.arena = arena}. */
#ifndef FIRTH_BASE_DICTIONARY_H
#define FIRTH_BASE_DICTIONARY_H

#include "base/file.h"
#include "base/map.h"

typedef firth_map firth_dictionary;

void *firth_look_up(const firth_dictionary *dictionary, const char *word); /* NULL if absent */

/* The word must outlive the dictionary. */
void firth_enter_word(firth_dictionary *dictionary, const char *word, const void *value);

/* The same for words that may hold NUL. */
void *firth_look_up_bytes(const firth_dictionary *dictionary, firth_bytes word);
void firth_enter_bytes(firth_dictionary *dictionary, firth_bytes word, const void *value);

#endif
