/* Names from a model, which may hold any bytes. */
#ifndef FIRTH_FRONT_ONNX_FILE_NAMES_H
#define FIRTH_FRONT_ONNX_FILE_NAMES_H

#include "base/dictionary.h"
#include "base/text.h"

/* Equal bytes give one pointer, which can key a firth_map. The bytes must outlive the table. */
const char *firth_intern(firth_dictionary *names, firth_bytes bytes);

/* The bytes as a string, with the sign U+2400 for each NUL. */
const char *firth_name_text(firth_arena *arena, firth_bytes bytes);

#endif
