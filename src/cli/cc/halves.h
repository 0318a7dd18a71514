/* Firth's output for a preprocessed source, as two files that are compiled apart. */
#ifndef FIRTH_CLI_CC_HALVES_H
#define FIRTH_CLI_CC_HALVES_H

#include "driver/unit/compile.h"

typedef struct firth_halves {
    const char *kernels;
    const char *text; /* the user's, which calls them */
} firth_halves;

/* The two meet at weak, hidden names that hold a hash of the kernels and of their `flags`. So they
 * are the same in every build, and equal in two objects only if either's kernels will do. */
firth_halves firth_cut_in_halves(firth_arena *arena, const firth_output *output, bool has_threads,
                                 const char *macros, firth_strings flags);

#endif
