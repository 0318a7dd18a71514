/* Compiled code, loaded into this process. */
#ifndef FIRTH_DRIVER_LOAD_LOADER_H
#define FIRTH_DRIVER_LOAD_LOADER_H

#include "base/arena.h"
#include "base/team.h"

typedef struct firth_library {
    void *handle;
    bool uses_openmp;
    firth_team_starter *start_team; /* or NULL */
} firth_library;

/* The library is unloaded with the arena. OpenMP's own never is, since its threads live on. Code
 * for a GPU is lent the runtime, which starts no driver. */
firth_status firth_open_library(firth_arena *arena, const char *path, firth_library *library,
                                firth_error *error);

/* `function` points to a function pointer. */
firth_status firth_find_symbol(const firth_library *library, const char *name, void *function,
                               firth_error *error);

/* C that defines a number, for code to keep with it in the cache, and that number or else 0. */
const char *firth_export_number(firth_arena *arena, const char *name, int number);
int firth_find_number(const firth_library *library, const char *name);

#endif
