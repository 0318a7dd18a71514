/* The optional parts of this build. */
#ifndef FIRTH_CLI_PARTS_H
#define FIRTH_CLI_PARTS_H

#include "base/text.h"

/* The path of the library that ranks load. Fails if this build has none. */
firth_status firth_find_mpi_plugin(firth_arena *arena, const char **path, firth_error *error);

/* For --version: a line for the version, and one for each part. */
void firth_print_version(firth_arena *arena);

#endif
