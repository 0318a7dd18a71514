/* YAML as trees of text that know their lines. */
#ifndef FIRTH_STEER_YAML_H
#define FIRTH_STEER_YAML_H

#include "base/file.h"

typedef enum firth_yaml_kind {
    FIRTH_YAML_TEXT,
    FIRTH_YAML_LIST,
    FIRTH_YAML_MAPPING,
} firth_yaml_kind;

typedef struct firth_yaml firth_yaml;
struct firth_yaml {
    firth_yaml_kind kind;
    firth_location location; /* of its key, if it has one; of a document, its start */
    const char *key;         /* in a mapping; no two are the same */
    const char *text;        /* "" unless that is its kind */
    FIRTH_LIST(const firth_yaml *) items;
};

/* Gives a list of the documents. Aliases are refused. */
firth_status firth_parse_yaml(firth_arena *arena, const char *path, firth_bytes text,
                              const firth_yaml **documents, firth_error *error);

const firth_yaml *firth_yaml_field(const firth_yaml *mapping, const char *key); /* or NULL */

/* Fails unless it is a mapping of some of these keys, which commas separate. */
firth_status firth_check_keys(firth_arena *arena, const firth_yaml *mapping, const char *keys,
                              firth_error *error);

/* Apart from places, the order of keys, and spaces that separate no words. */
bool firth_is_same_yaml(const firth_yaml *a, const firth_yaml *b);

/* Prints a mapping in block style, as isl does. */
void firth_print_yaml(firth_text *out, const firth_yaml *mapping);

/* For making trees. `key` is NULL in a list, and `parent` is NULL for a root. */
firth_yaml *firth_add_yaml(firth_arena *arena, firth_yaml *parent, const char *key,
                           firth_yaml_kind kind);
void firth_add_yaml_text(firth_arena *arena, firth_yaml *parent, const char *key, const char *text);

#endif
