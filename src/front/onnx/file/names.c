#include "front/onnx/file/names.h"

#include <string.h>

const char *firth_intern(firth_dictionary *names, firth_bytes bytes) {
    const char *text = firth_look_up_bytes(names, bytes);
    if (text) return text;
    text = firth_name_text(names->arena, bytes);
    firth_enter_bytes(names, bytes, text);
    return text;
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
