/* What tells one piece of generated code from another that would compute something else. */
#ifndef FIRTH_DRIVER_FINGERPRINT_H
#define FIRTH_DRIVER_FINGERPRINT_H

#include "driver/cache.h"

/* Mixes in the code, but for its comments and the spelling of its own names: its variables, and
 * whatever starts with `prefix`. Those come from the names of a model's file, nodes and tensors. */
firth_key firth_mix_code(firth_arena *arena, firth_key key, const char *code, const char *prefix);

#endif
