/* Checks that the targets for arrays and tables share. */
#ifndef READERS_ARRAYS_H
#define READERS_ARRAYS_H

#include "contract.h"
#include "sources/source.h"

void require_same(const firth_array *a, const firth_array *b);

/* Reads all that an open source offers. */
firth_status read_whole(firth_arena *arena, const firth_source *source, firth_array *array,
                        firth_error *error);

/* Opens a file as a frame does. If that succeeds, it must hold the array, unless that is NULL. */
void require_rows(firth_arena *arena, const char *path, const char *name, const firth_array *array);

/* Reads each array of a .npz or .safetensors file, both as a copy and where it lies. */
firth_status try_bundle(firth_arena *arena, const char *name, firth_bytes input,
                        firth_error *error);

#endif
