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

/* Of the character that starts here, or 0. It must be in its shortest form, and no surrogate. */
static size_t utf8_length(const unsigned char *c) {
    if (*c < 0x80) return 1;
    if (*c < 0xc2 || *c > 0xf4) return 0;
    size_t length = *c < 0xe0 ? 2 : *c < 0xf0 ? 3 : 4;
    unsigned code = *c & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((c[i] & 0xc0) != 0x80) return 0;
        code = code << 6 | (c[i] & 0x3f);
    }
    static const unsigned least[] = {[2] = 0x80, 0x800, 0x10000};
    return code >= least[length] && code <= 0x10ffff && (code & ~0x7ffU) != 0xd800 ? length : 0;
}

const char *firth_as_utf8(firth_arena *arena, const char *string) {
    firth_text text = {.arena = arena};
    for (const unsigned char *c = (const unsigned char *)string; *c;) {
        size_t length = utf8_length(c);
        if (length)
            firth_append(&text, (const char *)c, length);
        else
            firth_print(&text, "%c%c", 0xc0 | *c >> 6, 0x80 | (*c & 0x3f));
        c += length ? length : 1;
    }
    return firth_string(&text);
}

void firth_print_json_string(firth_text *text, const char *string) {
    const char *valid = firth_as_utf8(text->arena, string);
    firth_append(text, "\"", 1);
    for (const char *at = valid; *at; at++) {
        if (*at == '"' || *at == '\\') firth_append(text, "\\", 1);
        if ((unsigned char)*at < ' ')
            firth_print(text, "\\u%04x", *at);
        else
            firth_append(text, at, 1);
    }
    firth_append(text, "\"", 1);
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

enum { MOST_SHOWN = 160 };

/* Controls, odd spaces and marks of direction, which would hide a difference or garble the line. */
static bool is_invisible(const unsigned char *c) {
    if (c[0] == 0xc2) return c[1] <= 0xa0 || c[1] == 0xad;
    if (c[0] == 0xe2 && c[1] == 0x80) return c[2] <= 0x8f || (c[2] >= 0xa8 && c[2] <= 0xaf);
    if (c[0] == 0xe2 && c[1] == 0x81) return c[2] >= 0x9f && c[2] <= 0xaf;
    return c[0] < ' ' || c[0] == 0x7f || (c[0] == 0xef && c[1] == 0xbb && c[2] == 0xbf);
}

const char *firth_printable(firth_arena *arena, const char *name) {
    firth_text text = {.arena = arena};
    while (*name && text.length < MOST_SHOWN) {
        const unsigned char *c = (const unsigned char *)name;
        size_t length = utf8_length(c);
        bool is_shown = length && !is_invisible(c);
        if (*c == '"' || *c == '\\') firth_append(&text, "\\", 1);
        if (is_shown)
            firth_append(&text, name, length);
        else
            firth_print(&text, "\\x%02x", *c);
        name += is_shown ? length : 1;
    }
    if (*name) firth_print(&text, "...");
    return firth_string(&text);
}

const char *firth_excerpt(firth_arena *arena, const char *bytes, size_t length) {
    firth_text text = {.arena = arena};
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)bytes[i];
        bool is_inside_letter = (byte & 0xc0) == 0x80 && text.length < MOST_SHOWN + 3;
        if (text.length >= MOST_SHOWN && !is_inside_letter)
            return firth_format(arena, "%s...", firth_string(&text));
        firth_print(&text, byte < ' ' || byte == 0x7f ? "\\x%02x" : "%c", byte);
    }
    return firth_string(&text);
}
