/* Words become class numbers in sorted order, which is known only once all have been seen. So each
 * first gets a number in order of appearance. Start one as
 * (firth_vocabulary){.numbers.arena = arena}. */
#ifndef FIRTH_SOURCES_VOCABULARY_H
#define FIRTH_SOURCES_VOCABULARY_H

#include "base/dictionary.h"

typedef struct firth_vocabulary {
    firth_dictionary numbers;
    FIRTH_LIST(struct firth_word *) words;
} firth_vocabulary;

int64_t firth_number_word(firth_vocabulary *vocabulary, firth_bytes text);

/* Turns `count` of those numbers, `stride` apart, into class numbers. Gives the classes. */
firth_strings firth_sort_classes(firth_vocabulary *vocabulary, int64_t *numbers, int64_t count,
                                 int64_t stride);

#endif
