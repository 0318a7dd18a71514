/* Bytes in the text of generated code. */
#ifndef FIRTH_DRIVER_EMBEDDING_H
#define FIRTH_DRIVER_EMBEDDING_H

#include "base/file.h"

enum { FIRTH_EMBEDDED_ALIGNMENT = 64 };

/* Defines an array of char that holds the bytes. The declaration is like "static char name". */
void firth_embed(firth_text *out, const char *declaration, int count, const firth_bytes *parts);

/* The same for a static array in a .cu file. A large one is only filled as the file is loaded. */
void firth_embed_for_nvcc(firth_text *out, const char *name, int count, const firth_bytes *parts);

#endif
