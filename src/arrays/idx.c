#include "arrays/idx.h"

#include <arpa/inet.h>
#include <string.h>

enum { TYPE_AT = 2, RANK_AT = 3, EXTENTS_AT = 4 };

static firth_type type_of(char code) {
    switch (code) {
    case 0x08: return FIRTH_U8;
    case 0x09: return FIRTH_I8;
    case 0x0B: return FIRTH_I16;
    case 0x0C: return FIRTH_I32;
    case 0x0D: return FIRTH_F32;
    case 0x0E: return FIRTH_F64;
    default: return FIRTH_VOID;
    }
}

bool firth_starts_as_idx(firth_bytes start) {
    const char *magic = start.start;
    return start.length >= EXTENTS_AT && !magic[0] && !magic[1] && type_of(magic[TYPE_AT]) &&
           (unsigned char)magic[RANK_AT] <= FIRTH_MAX_AXES;
}

firth_status firth_view_idx(firth_arena *arena, const char *path, firth_bytes file,
                            firth_stored *stored, firth_error *error) {
    firth_type type = type_of(file.start[TYPE_AT]);
    firth_shape shape = {.rank = (unsigned char)file.start[RANK_AT]};
    uint32_t extents[FIRTH_MAX_AXES];
    size_t data_at = EXTENTS_AT + (size_t)shape.rank * sizeof *extents;
    if (file.length < data_at)
        return firth_fail(error, firth_in_file(path), FIRTH_BAD_INPUT,
                          "the file is cut off inside its IDX header");
    memcpy(extents, file.start + EXTENTS_AT, data_at - EXTENTS_AT);
    for (int axis = 0; axis < shape.rank; axis++)
        shape.extents[axis] = ntohl(extents[axis]);
    if (firth_count_elements(&shape) < 0)
        return firth_fail(error, firth_in_file(path), FIRTH_BAD_INPUT,
                          "the shape %s is impossibly large", firth_format_shape(arena, &shape));
    *stored =
        (firth_stored){{.type = type, .shape = shape}, .is_big_endian = firth_type_size(type) > 1};
    firth_bytes data = {file.start + data_at, file.length - data_at};
    return firth_place_elements(arena, path, data, &stored->array, error);
}
