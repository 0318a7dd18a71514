#include "base/dictionary.h"

#include <stdint.h>
#include <string.h>
#include <xxhash.h>

typedef struct entry {
    const struct entry *older; /* with the same hash */
    firth_bytes word;
    const void *value;
} entry;

static const void *key_of(firth_bytes word) {
    uintptr_t hash = XXH3_64bits(word.start, word.length) | 1;
    return (const void *)hash; // NOLINT(performance-no-int-to-ptr)
}

static bool are_equal(firth_bytes a, firth_bytes b) {
    return a.length == b.length && (!a.length || memcmp(a.start, b.start, a.length) == 0);
}

void *firth_look_up_bytes(const firth_dictionary *dictionary, firth_bytes word) {
    const entry *found = firth_get(dictionary, key_of(word));
    while (found && !are_equal(found->word, word))
        found = found->older;
    return found ? (void *)found->value : NULL;
}

void firth_enter_bytes(firth_dictionary *dictionary, firth_bytes word, const void *value) {
    const void *key = key_of(word);
    entry added = {firth_get(dictionary, key), word, value};
    firth_put(dictionary, key, firth_duplicate(dictionary->arena, &added, 1, sizeof added));
}

void *firth_look_up(const firth_dictionary *dictionary, const char *word) {
    return firth_look_up_bytes(dictionary, firth_bytes_of(word));
}

void firth_enter_word(firth_dictionary *dictionary, const char *word, const void *value) {
    firth_enter_bytes(dictionary, firth_bytes_of(word), value);
}
