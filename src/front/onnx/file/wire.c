/* protobuf-c recurses without a limit and copies every field, so it is given an outline of the
 * file: nested no deeper than the limit, without the fields that onnx.proto leaves out, and with
 * the place of each tensor's raw data in place of the data. */
#include "front/onnx/file/wire.h"

#include <string.h>

enum {
    LENGTH_BYTES = 5, /* lengths are padded, to be filled in later */
    RAW_FIELD = 9,
    MOST_MESSAGES = 20 * FIRTH_MOST_NODES, /* two bytes of the file become a large struct */
};

typedef struct open_message {
    const ProtobufCMessageDescriptor *descriptor;
    const char *end;
    size_t outline_start;
    uint32_t seen; /* a bit for each field number */
} open_message;

typedef struct scanner {
    const char *at;
    firth_text outline;
    open_message open[FIRTH_MOST_WIRE_DEPTH];
    int depth, nodes, messages;
} scanner;

static bool read_varint(const char **at, const char *end, uint64_t *value) {
    *value = 0;
    for (int shift = 0; shift < 64 && *at < end; shift += 7) {
        unsigned char byte = (unsigned char)*(*at)++;
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) return true;
    }
    return false;
}

bool firth_read_wire_field(const char **at, const char *end, firth_wire_field *f) {
    uint64_t key = 0, length = 0;
    *f = (firth_wire_field){.start = *at};
    if (!read_varint(at, end, &key) || key < 8 || key > UINT32_MAX) return false;
    f->number = key >> 3;
    f->after_key = *at;
    switch (key & 7) {
    case PROTOBUF_C_WIRE_TYPE_VARINT: return read_varint(at, end, &f->integer);
    case PROTOBUF_C_WIRE_TYPE_64BIT: length = 8; break;
    case PROTOBUF_C_WIRE_TYPE_32BIT: length = 4; break;
    case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
        if (!read_varint(at, end, &length)) return false;
        f->contents = (firth_bytes){*at, length};
        break;
    default: return false;
    }
    if (length > (uint64_t)(end - *at)) return false;
    *at += length;
    return true;
}

static void put_length(char *at, size_t length) {
    for (int i = 0; i < LENGTH_BYTES; i++)
        at[i] = (char)(((length >> 7 * i) & 0x7f) | (i + 1 < LENGTH_BYTES ? 0x80 : 0));
}

static void append_header(scanner *s, const firth_wire_field *f, size_t length) {
    char padded[LENGTH_BYTES];
    put_length(padded, length);
    firth_append(&s->outline, f->start, (size_t)(f->after_key - f->start));
    firth_append(&s->outline, padded, sizeof padded);
}

/* protobuf-c would merge a message that comes twice, in quadratic time. */
static bool enter_message(scanner *s, const firth_wire_field *f,
                          const ProtobufCFieldDescriptor *declared) {
    uint32_t *seen = &s->open[s->depth].seen, bit = 1U << f->number;
    if (declared->label != PROTOBUF_C_LABEL_REPEATED && (*seen & bit)) return false;
    *seen |= bit;
    s->nodes += declared->descriptor == &firth_onnx__node__descriptor;
    if (s->nodes > FIRTH_MOST_NODES || ++s->messages > MOST_MESSAGES) return false;
    append_header(s, f, 0);
    if (++s->depth < FIRTH_MOST_WIRE_DEPTH)
        s->open[s->depth] = (open_message){declared->descriptor, s->at, s->outline.length, 0};
    s->at = f->contents.start;
    return true;
}

static bool scan_field(scanner *s) {
    const open_message *inner = &s->open[s->depth];
    firth_wire_field f;
    if (!firth_read_wire_field(&s->at, inner->end, &f)) return false;
    const ProtobufCFieldDescriptor *declared =
        protobuf_c_message_descriptor_get_field(inner->descriptor, (unsigned)f.number);
    if (!declared) return true;
    if (declared->type == PROTOBUF_C_TYPE_MESSAGE)
        return f.contents.start && enter_message(s, &f, declared);
    if (inner->descriptor == &firth_onnx__tensor__descriptor && f.number == RAW_FIELD) {
        append_header(s, &f, sizeof f.contents);
        firth_append(&s->outline, (const char *)&f.contents, sizeof f.contents);
        return f.contents.start != NULL;
    }
    firth_append(&s->outline, f.start, (size_t)(s->at - f.start));
    return true;
}

static bool scan(scanner *s) {
    while (s->depth < FIRTH_MOST_WIRE_DEPTH) {
        const open_message *inner = &s->open[s->depth];
        if (s->at < inner->end) {
            if (!scan_field(s)) return false;
            continue;
        }
        if (s->depth-- == 0) return true;
        put_length(s->outline.bytes + inner->outline_start - LENGTH_BYTES,
                   s->outline.length - inner->outline_start);
    }
    return false;
}

static void *allocate(void *arena, size_t size) {
    return firth_allocate(arena, 1, size);
}

static void leave_to_arena(void *arena, void *memory) {
    (void)arena;
    (void)memory;
}

firth_status firth_unpack_model(firth_arena *arena, const char *path, firth_bytes file,
                                const FirthOnnx__Model **model, firth_error *error) {
    firth_location place = firth_in_file(path);
    if (!file.length) return firth_fail(error, place, FIRTH_BAD_INPUT, "the model is empty");
    scanner s = {.at = file.start, .outline = {.arena = firth_child_arena(arena)}};
    s.open[0] = (open_message){&firth_onnx__model__descriptor, file.start + file.length, 0, 0};
    ProtobufCAllocator allocator = {allocate, leave_to_arena, arena};
    *model = scan(&s) ? firth_onnx__model__unpack(&allocator, s.outline.length,
                                                  (const uint8_t *)firth_string(&s.outline))
                      : NULL;
    firth_release(s.outline.arena);
    if (s.depth == FIRTH_MOST_WIRE_DEPTH)
        return firth_fail(error, place, FIRTH_UNSUPPORTED, "subgraphs are nested more than %d deep",
                          FIRTH_MOST_NESTING);
    if (s.nodes > FIRTH_MOST_NODES)
        return firth_fail(error, place, FIRTH_UNSUPPORTED, "the model has more than %d nodes",
                          FIRTH_MOST_NODES);
    if (s.messages > MOST_MESSAGES)
        return firth_fail(error, place, FIRTH_UNSUPPORTED,
                          "the model has more than %d attributes, tensors, types and axes",
                          MOST_MESSAGES);
    if (!*model || !(*model)->graph)
        return firth_fail(error, place, FIRTH_BAD_INPUT,
                          "this is not an ONNX model, or it is cut off or damaged");
    return FIRTH_OK;
}

firth_bytes firth_raw_data(const FirthOnnx__Tensor *tensor) {
    firth_bytes raw = {0};
    if (tensor->has_raw) memcpy(&raw, tensor->raw.data, sizeof raw);
    return raw;
}
