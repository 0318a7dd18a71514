/* The sources are read with this machine's types, but built code may be compiled where `long` has
 * 32 bits or `char` the other sign. These are constant expressions that hold where that changes
 * nothing. */
#ifndef FIRTH_FRONT_C_PLATFORM_H
#define FIRTH_FRONT_C_PLATFORM_H

#include "front/c/syntax.h"

/* For the statements and the helpers that they call. */
firth_strings firth_c_list_platform_tests(firth_arena *arena, int count, c_node *const *statements);

/* The same as static assertions, for code that cannot fall back on the function's own text. */
void firth_c_assert_platform(firth_text *out, const c_definition *function);

#endif
