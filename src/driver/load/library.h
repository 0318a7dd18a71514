/* Shared libraries made from C sources, by Firth or by the C compiler alone. */
#ifndef FIRTH_DRIVER_LOAD_LIBRARY_H
#define FIRTH_DRIVER_LOAD_LIBRARY_H

#include "driver/cache/cache.h"
#include "driver/job.h"

typedef enum firth_build {
    FIRTH_TUNED,     /* Firth's */
    FIRTH_REFERENCE, /* the unmodified sources, for their results */
    FIRTH_BASELINE,  /* the unmodified sources, for their speed */
} firth_build;

/* What the C compiler is given for a build of the unmodified sources. */
const char *firth_plain_flags(const firth_c_job *job, firth_build build);

/* What it is given for Firth's code with the sources in one file, of which little is exported. */
firth_status firth_source_flags(const firth_c_job *job, firth_strings *flags, firth_error *error);

/* Of those, just where headers are and which macros are defined. */
void firth_add_source_options(const firth_c_job *job, firth_strings *flags);

/* Stands for Firth's build, the C compiler, the sources and every file that they read. */
firth_status firth_sources_key(const firth_c_job *job, const firth_cache *cache, firth_key *key,
                               firth_error *error);

firth_key firth_mix_options(firth_arena *arena, firth_key key, const firth_options *options);

/* The path of a cached library that exports only the functions of `harness` (front/c/entry.h), and
 * the numbers of its firth_output, as firth_launches and firth_whole_functions. */
firth_status firth_callable_library(const firth_c_job *job, const firth_cache *cache, firth_key key,
                                    firth_build build, const char *harness, const char **path,
                                    firth_error *error);

/* Compiles `code` into the cache's entry at `path`, which the arena then holds. */
firth_status firth_store_library(firth_arena *arena, const char *path, const char *code,
                                 firth_strings flags, firth_error *error);

/* Firth's `code` as a library for the user to link. */
firth_status firth_linkable_library(const firth_c_job *job, const char *code, firth_bytes *library,
                                    firth_error *error);

#endif
