#include "base/dictionary.h"

#include <stdint.h>
#include <string.h>
#include <xxhash.h>

typedef struct entry {
    const struct entry *older; /* with the same hash */
    const char *word;
    const void *value;
} entry;

static const void *key_of(const char *word) {
    return (const void *)(uintptr_t)(XXH3_64bits(word, strlen(word)) |
                                     1); // NOLINT(performance-no-int-to-ptr)
}

void *firth_look_up(const firth_dictionary *dictionary, const char *word) {
    const entry *found = firth_get(dictionary, key_of(word));
    while (found && strcmp(found->word, word) != 0)
        found = found->older;
    return found ? (void *)found->value : NULL;
}

void firth_enter_word(firth_dictionary *dictionary, const char *word, const void *value) {
    const void *key = key_of(word);
    entry added = {firth_get(dictionary, key), word, value};
    firth_put(dictionary, key, firth_duplicate(dictionary->arena, &added, 1, sizeof added));
}
