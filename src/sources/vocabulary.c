#include "sources/vocabulary.h"

#include <stdlib.h>
#include <string.h>

typedef struct firth_word {
    firth_bytes text;
    int number;
} word;

int64_t firth_number_word(firth_vocabulary *vocabulary, firth_bytes text) {
    firth_arena *arena = vocabulary->numbers.arena;
    word *known = firth_look_up_bytes(&vocabulary->numbers, text);
    if (known) return known->number;
    firth_text copy = {.arena = arena};
    firth_append(&copy, text.start, text.length);
    word *added = FIRTH_NEW(arena, word);
    *added = (word){{copy.bytes, copy.length}, vocabulary->words.count};
    firth_enter_bytes(&vocabulary->numbers, added->text, added);
    FIRTH_PUSH(arena, vocabulary->words, added);
    return added->number;
}

/* The order of UTF-8 bytes is that of code points, as in Python's sorted(). */
static int by_bytes(const void *left, const void *right) {
    firth_bytes a = (*(word *const *)left)->text, b = (*(word *const *)right)->text;
    int order = memcmp(a.start, b.start, a.length < b.length ? a.length : b.length);
    return order ? order : (a.length > b.length) - (a.length < b.length);
}

firth_strings firth_sort_classes(firth_vocabulary *vocabulary, int64_t *numbers, int64_t count,
                                 int64_t stride) {
    firth_arena *arena = vocabulary->numbers.arena;
    firth_strings classes = {0};
    if (!vocabulary->words.count) return classes;
    qsort(vocabulary->words.items, (size_t)vocabulary->words.count, sizeof(word *), by_bytes);
    int *class_of = FIRTH_NEW_ARRAY(arena, int, vocabulary->words.count);
    FIRTH_EACH (sorted, vocabulary->words) {
        class_of[(*sorted)->number] = classes.count;
        FIRTH_PUSH(arena, classes, (*sorted)->text.start);
    }
    for (int64_t i = 0; i < count; i++)
        numbers[i * stride] = class_of[numbers[i * stride]];
    return classes;
}
