#include "front/onnx/names.h"

#include <string.h>
#include <xxhash.h>

enum { MOST_SHOWN = 160 };

typedef struct firth_name {
    firth_bytes bytes;
    const char *text;
} entry;

static entry *find(const firth_names *names, firth_bytes bytes) {
    for (size_t at = XXH3_64bits(bytes.start, bytes.length);; at++) {
        entry *slot = &names->slots[at & (names->capacity - 1)];
        if (!slot->text || (slot->bytes.length == bytes.length &&
                            memcmp(slot->bytes.start, bytes.start, bytes.length) == 0))
            return slot;
    }
}

static void grow(firth_names *names) {
    firth_names old = *names;
    names->capacity = old.capacity ? 2 * old.capacity : 64;
    names->slots = FIRTH_NEW_ARRAY(names->arena, entry, names->capacity);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].text) *find(names, old.slots[i].bytes) = old.slots[i];
}

const char *firth_intern(firth_names *names, firth_bytes bytes) {
    if (2 * names->count >= names->capacity) grow(names);
    entry *slot = find(names, bytes);
    if (!slot->text) {
        *slot = (entry){bytes, firth_name_text(names->arena, bytes)};
        names->count++;
    }
    return slot->text;
}

const char *firth_name_text(firth_arena *arena, firth_bytes bytes) {
    static const char sign[] = "\xe2\x90\x80";
    size_t length = 0;
    for (size_t i = 0; i < bytes.length; i++)
        length += bytes.start[i] ? 1 : strlen(sign);
    char *text = firth_allocate(arena, length + 1, 1), *end = text;
    for (size_t i = 0; i < bytes.length; i++) {
        if (bytes.start[i])
            *end++ = bytes.start[i];
        else
            end = stpcpy(end, sign);
    }
    return text;
}

const char *firth_printable(firth_arena *arena, const char *name) {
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
