/* Text that grows in an arena. Start one as (firth_text){.arena = arena}. */
#ifndef FIRTH_BASE_TEXT_H
#define FIRTH_BASE_TEXT_H

#include "base/arena.h"

#include <stdarg.h>

typedef struct firth_text {
    firth_arena *arena;
    char *bytes;
    size_t length, capacity;
} firth_text;

typedef FIRTH_LIST(const char *) firth_strings;

void firth_append(firth_text *text, const char *bytes, size_t length);
void firth_print(firth_text *text, const char *format, ...) FIRTH_PRINTF(2);
void firth_vprint(firth_text *text, const char *format, va_list arguments);

/* Appends bytes as they may stand between the quotes of a string literal in C. */
void firth_print_escaped(firth_text *text, const char *bytes, size_t length);

/* Appends any text as a string of JSON, with its quotes. */
void firth_print_json_string(firth_text *text, const char *string);

/* NUL-terminated, and never NULL. */
const char *firth_string(const firth_text *text);

const char *firth_copy_string(firth_arena *arena, const char *string); /* NULL stays NULL */
const char *firth_format(firth_arena *arena, const char *format, ...) FIRTH_PRINTF(2);

/* For messages: printable, on one line, and cut short if it is long. */
const char *firth_printable(firth_arena *arena, const char *name);

/* The same for text in any script: only control characters are escaped. */
const char *firth_excerpt(firth_arena *arena, const char *bytes, size_t length);

/* Valid UTF-8, for formats that take nothing else. A stray byte is read as Latin-1. */
const char *firth_as_utf8(firth_arena *arena, const char *string);

bool firth_has_string(firth_strings strings, const char *string);
const char *firth_join(firth_arena *arena, firth_strings strings); /* "a, b, c" */
firth_strings firth_split(firth_arena *arena, const char *list);   /* at each comma */

#endif
