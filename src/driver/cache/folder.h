/* The cache's folder. It holds code, so it is its user's alone. */
#ifndef FIRTH_DRIVER_CACHE_FOLDER_H
#define FIRTH_DRIVER_CACHE_FOLDER_H

#include "base/arena.h"

/* In FIRTH_CACHE, or else in the first of the usual places that will do. The path is absolute. */
firth_status firth_find_cache_folder(firth_arena *arena, const char **folder, firth_error *error);

/* Is it this user's, and closed to all others? */
bool firth_is_private_folder(const char *path);

/* Makes it so, with those above it, if it is missing. */
firth_status firth_require_private_folder(firth_arena *arena, const char *path, firth_error *error);

/* Can files be written there, and then loaded as code that no other user has swapped? */
bool firth_takes_code(const char *folder);

#endif
