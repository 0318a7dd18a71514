#include "base/text.h"

#include <stdio.h>
#include <string.h>

/* Returns where `length` more bytes and a NUL fit. */
static char *reserve(firth_text *text, size_t length) {
    size_t needed = text->length + length + 1;
    if (!text->bytes || needed > text->capacity) {
        text->capacity = needed > 2 * text->capacity ? needed : 2 * text->capacity;
        char *moved = firth_allocate(text->arena, text->capacity, 1);
        if (text->bytes) memcpy(moved, text->bytes, text->length);
        text->bytes = moved;
    }
    return text->bytes + text->length;
}

void firth_append(firth_text *text, const char *bytes, size_t length) {
    char *end = reserve(text, length);
    if (length) memcpy(end, bytes, length);
    end[length] = '\0';
    text->length += length;
}

void firth_vprint(firth_text *text, const char *format, va_list arguments) {
    va_list measured;
    va_copy(measured, arguments);
    int length = vsnprintf(NULL, 0, format, measured);
    va_end(measured);
    if (length < 0) return;
    vsnprintf(reserve(text, (size_t)length), (size_t)length + 1, format, arguments);
    text->length += (size_t)length;
}

void firth_print(firth_text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    firth_vprint(text, format, arguments);
    va_end(arguments);
}

const char *firth_string(const firth_text *text) {
    return text->bytes ? text->bytes : "";
}

const char *firth_format(firth_arena *arena, const char *format, ...) {
    firth_text text = {.arena = arena};
    va_list arguments;
    va_start(arguments, format);
    firth_vprint(&text, format, arguments);
    va_end(arguments);
    return firth_string(&text);
}

const char *firth_copy_string(firth_arena *arena, const char *string) {
    return string ? firth_duplicate(arena, string, strlen(string) + 1, 1) : NULL;
}

bool firth_has_string(firth_strings strings, const char *string) {
    FIRTH_EACH (candidate, strings)
        if (strcmp(*candidate, string) == 0) return true;
    return false;
}

const char *firth_join(firth_arena *arena, firth_strings strings) {
    firth_text text = {.arena = arena};
    for (int i = 0; i < strings.count; i++)
        firth_print(&text, "%s%s", i ? ", " : "", strings.items[i]);
    return firth_string(&text);
}

void firth_print_escaped(firth_text *text, const char *bytes, size_t length) {
    for (size_t i = 0; i < length; i++) {
        unsigned char c = (unsigned char)bytes[i];
        const char escape[] = {'\\', (char)('0' + c / 64), (char)('0' + c / 8 % 8),
                               (char)('0' + c % 8)};
        bool is_plain = c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '?';
        firth_append(text, is_plain ? &bytes[i] : escape, is_plain ? 1 : sizeof escape);
    }
}

firth_strings firth_split(firth_arena *arena, const char *list) {
    firth_strings words = {0};
    do {
        int length = (int)strcspn(list, ",");
        FIRTH_PUSH(arena, words, firth_format(arena, "%.*s", length, list));
        list += length;
    } while (*list++);
    return words;
}

const char *firth_printable(firth_arena *arena, const char *name) {
    enum { MOST_SHOWN = 160 };
    firth_text text = {.arena = arena};
    for (; *name && text.length < MOST_SHOWN; name++) {
        unsigned char byte = (unsigned char)*name;
        if (byte == '"' || byte == '\\')
            firth_print(&text, "\\%c", byte);
        else if (byte < ' ' || byte > '~')
            firth_print(&text, "\\x%02x", byte);
        else
            firth_append(&text, name, 1);
    }
    if (*name) firth_print(&text, "...");
    return firth_string(&text);
}
