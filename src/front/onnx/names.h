/* Names from a model, which may hold any bytes. */
#ifndef FIRTH_FRONT_ONNX_NAMES_H
#define FIRTH_FRONT_ONNX_NAMES_H

#include "base/dictionary.h"

/* Equal bytes give one pointer, which can key a firth_map. The bytes must outlive the table. */
const char *firth_intern(firth_dictionary *names, firth_bytes bytes);

/* The bytes as a string, with the sign U+2400 for each NUL. */
const char *firth_name_text(firth_arena *arena, firth_bytes bytes);

/* For messages: printable, on one line, and cut short if it is long. */
const char *firth_printable(firth_arena *arena, const char *name);

#endif
