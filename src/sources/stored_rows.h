/* The rows of an array in a .npy, .npz, safetensors or IDX file. */
#ifndef FIRTH_SOURCES_STORED_ROWS_H
#define FIRTH_SOURCES_STORED_ROWS_H

#include "arrays/stored.h"
#include "sources/contents.h"
#include "sources/source.h"

/* Fills in a source that has its name and path. */
firth_status firth_rows_of_stored(firth_arena *arena, const firth_contents *contents,
                                  const firth_stored *stored, firth_source *source,
                                  firth_error *error);

#endif
