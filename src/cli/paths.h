/* The names of the files that commands write. */
#ifndef FIRTH_CLI_PATHS_H
#define FIRTH_CLI_PATHS_H

#include "base/file.h"

/* In place of its extension. */
const char *firth_with_ending(firth_arena *arena, const char *path, const char *ending);

/* As firth_is_same_file, but neither need exist yet. */
bool firth_would_be_same_file(firth_arena *arena, const char *a, const char *b);

/* Fails as writing the file would, before the long work that ends in that. It changes nothing. */
firth_status firth_check_writable(firth_arena *arena, const char *path, firth_error *error);

/* A file beside the output, which the user has not named, is replaced only if it has the `mark`
 * near its start. `option` is the one that would choose another name. */
firth_status firth_protect_neighbour(firth_arena *arena, const char *path, const char *mark,
                                     const char *option, firth_error *error);

#endif
