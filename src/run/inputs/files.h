/* Arrays as the user names them. Each comes with its `source`, for messages. 16-bit floats are not
 * widened. */
#ifndef FIRTH_RUN_INPUTS_FILES_H
#define FIRTH_RUN_INPUTS_FILES_H

#include "arrays/bundle.h"
#include "sources/source.h"

typedef struct firth_found_array {
    firth_array array;
    const char *source;       /* NULL if there is no such array */
    const firth_source *rows; /* that it was made of, or NULL */
} firth_found_array;

/* `text` is FILE.npy, BUNDLE:MEMBER, BUNDLE for its member `name` or else its only one, the spec
 * of any other source, or numbers between commas. */
firth_status firth_read_named(firth_arena *arena, const char *text, const char *name,
                              firth_found_array *found, firth_error *error);

/* Is the text meant for firth_read_named? The first leaves out lists of numbers. */
bool firth_names_file(firth_arena *arena, const char *text);
bool firth_names_array(firth_arena *arena, const char *text);

/* A folder of NAME.npy, or a bundle. */
typedef struct firth_collection {
    firth_bundle bundle;
    bool is_folder;
} firth_collection;

firth_status firth_open_collection(firth_arena *arena, const char *path,
                                   firth_collection *collection, firth_error *error);
firth_status firth_look_in(const firth_collection *collection, const char *name,
                           firth_found_array *found, firth_error *error);

#endif
