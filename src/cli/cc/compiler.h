/* Finds the real compiler, which must not turn out to be Firth again. */
#ifndef FIRTH_CLI_CC_COMPILER_H
#define FIRTH_CLI_CC_COMPILER_H

#include "base/text.h"

typedef struct firth_real_compiler {
    firth_strings words;
    bool is_nested; /* a `firth cc` started this one, so it has only to pass the call on */
} firth_real_compiler;

/* FIRTH_CC, else cc. A launcher is given the compiler as its first argument, which is then taken
 * out of `arguments`. */
firth_status firth_find_real_compiler(firth_arena *arena, firth_strings *arguments,
                                      firth_real_compiler *compiler, firth_error *error);

#endif
