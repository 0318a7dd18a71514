/* C identifiers for the names in a model or a network, which may be any text. */
#ifndef FIRTH_DRIVER_IDENTIFIER_H
#define FIRTH_DRIVER_IDENTIFIER_H

#include "base/text.h"

/* "my-net" is my_net. One that C or its library has taken, such as "exp", is KIND_exp. */
const char *firth_function_name(firth_arena *arena, const char *kind, const char *text);

const char *firth_capitals(firth_arena *arena, const char *name);

/* Prints the text with the name for each '@'. */
void firth_print_named(firth_text *out, const char *text, const char *name);

/* Text that is safe inside a comment, on one line. */
const char *firth_comment_text(firth_arena *arena, const char *text);

#endif
