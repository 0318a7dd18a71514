/* Guessing what a misspelt name was meant to be. */
#ifndef FIRTH_BASE_SPELLING_H
#define FIRTH_BASE_SPELLING_H

#include "base/text.h"

/* "; did you mean 'a' or 'b'?" with the few candidates that are nearest, or "" if none is near. */
const char *firth_suggest_names(firth_arena *arena, const char *name, firth_strings candidates);

#endif
