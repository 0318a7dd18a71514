#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool firth_is_same_place(firth_location a, firth_location b) {
    return a.line == b.line && a.node == b.node && a.column == b.column && a.file && b.file &&
           strcmp(a.file, b.file) == 0;
}

void firth_describe(firth_error *error, firth_location where, const char *format, ...) {
    char *text = error->message;
    size_t size = sizeof error->message;
    int used;
    if (!where.file)
        used = snprintf(text, size, "error: ");
    else if (where.node)
        used = snprintf(text, size, "%.1500s: %.500s: error: ", where.file, where.node);
    else if (!where.line)
        used = snprintf(text, size, "%.2000s: error: ", where.file);
    else
        used = snprintf(text, size, "%.2000s:%d:%d: error: ", where.file, where.line, where.column);
    error->reason_offset = used;

    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + used, size - (size_t)used, format, arguments);
    va_end(arguments);
}
