/* The images under a folder, in which each subfolder is a class; or one image. */
#ifndef FIRTH_SOURCES_ALBUM_H
#define FIRTH_SOURCES_ALBUM_H

#include "sources/source.h"

typedef struct firth_album firth_album;

/* Fills in a source that has its path. `part` is NULL, "rgb", "grey" or "label". `*known` starts as
 * NULL, and keeps the list of images for the next call. */
firth_status firth_rows_of_album(firth_arena *arena, firth_album **known, const char *part,
                                 firth_source *source, firth_error *error);

#endif
