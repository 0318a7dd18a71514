#include "train/model/message.h"

#include "front/onnx/file/names.h"
#include "front/onnx/file/wire.h"

#include <string.h>

enum { LONGEST_VARINT = 10 };

/* Reading */

firth_message *firth_new_message(firth_arena *arena) {
    firth_message *m = FIRTH_NEW(arena, firth_message);
    m->arena = arena;
    return m;
}

firth_message *firth_open_message(firth_arena *arena, firth_bytes bytes) {
    firth_message *m = firth_new_message(arena);
    if (!bytes.length) return m;
    for (const char *at = bytes.start, *end = at + bytes.length; at < end;) {
        firth_wire_field wire;
        if (!firth_read_wire_field(&at, end, &wire)) { /* the rest is kept as it is */
            wire = (firth_wire_field){.start = wire.start};
            at = end;
        }
        firth_field f = {(int)wire.number, .integer = (int64_t)wire.integer,
                         .contents = wire.contents};
        if (!wire.contents.start) f.encoded = (firth_bytes){wire.start, (size_t)(at - wire.start)};
        FIRTH_PUSH(arena, m->fields, f);
    }
    return m;
}

firth_message *firth_copy_message(const firth_message *m) {
    firth_message *copy = firth_new_message(m->arena);
    FIRTH_EACH (f, m->fields)
        FIRTH_PUSH(m->arena, copy->fields, *f);
    return copy;
}

firth_field *firth_nth_field(const firth_message *m, int number, int place) {
    FIRTH_EACH (f, m->fields)
        if (f->number == number && place-- == 0) return f;
    return NULL;
}

int firth_count_fields(const firth_message *m, int number) {
    int count = 0;
    FIRTH_EACH (f, m->fields)
        count += f->number == number;
    return count;
}

/* Where a single field comes twice, the last counts. */
static firth_field *last_field(const firth_message *m, int number) {
    return firth_nth_field(m, number, firth_count_fields(m, number) - 1);
}

int64_t firth_integer_in(const firth_message *m, int number) {
    const firth_field *f = last_field(m, number);
    return f ? f->integer : 0;
}

firth_bytes firth_bytes_of_field(const firth_message *m, int number) {
    const firth_field *f = last_field(m, number);
    return f && f->contents.start ? f->contents : firth_bytes_of("");
}

const char *firth_text_in(const firth_message *m, int number) {
    return firth_name_text(m->arena, firth_bytes_of_field(m, number));
}

static firth_message *open_field(const firth_message *m, firth_field *f) {
    if (!f->opened) f->opened = firth_open_message(m->arena, f->contents);
    return f->opened;
}

firth_message *firth_message_in(firth_message *m, int number) {
    firth_field *f = last_field(m, number);
    return f && !f->encoded.start ? open_field(m, f) : NULL;
}

firth_messages firth_messages_in(firth_message *m, int number) {
    firth_messages all = {0};
    FIRTH_EACH (f, m->fields)
        if (f->number == number && !f->encoded.start) FIRTH_PUSH(m->arena, all, open_field(m, f));
    return all;
}

/* Writing */

static char *put_varint(char *at, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        *at++ = (char)(value | 0x80);
    *at++ = (char)value;
    return at;
}

static char *put_head(char *at, int number, ProtobufCWireType type, uint64_t value) {
    return put_varint(put_varint(at, (uint64_t)number << 3 | type), value);
}

static size_t contents_size(const firth_field *f) {
    return f->opened ? firth_encoded_size(f->opened) : f->contents.length;
}

static size_t field_size(const firth_field *f) {
    if (f->encoded.start) return f->encoded.length;
    char head[2 * LONGEST_VARINT];
    size_t size = contents_size(f);
    return (size_t)(put_head(head, f->number, PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED, size) - head) +
           size;
}

size_t firth_encoded_size(const firth_message *m) {
    size_t size = 0;
    FIRTH_EACH (f, m->fields)
        size += field_size(f);
    return size;
}

static char *put_bytes(char *at, firth_bytes bytes) {
    if (bytes.length) memcpy(at, bytes.start, bytes.length);
    return at + bytes.length;
}

static char *put_message(char *at, const firth_message *m) {
    FIRTH_EACH (f, m->fields) {
        if (f->encoded.start) {
            at = put_bytes(at, f->encoded);
            continue;
        }
        at = put_head(at, f->number, PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED, contents_size(f));
        at = f->opened ? put_message(at, f->opened) : put_bytes(at, f->contents);
    }
    return at;
}

firth_bytes firth_encode(firth_arena *arena, const firth_message *m) {
    size_t size = firth_encoded_size(m);
    char *bytes = firth_allocate(arena, size, 1);
    put_message(bytes, m);
    return (firth_bytes){bytes, size};
}

/* Editing */

void firth_add_integer_field(firth_message *m, int number, int64_t value) {
    char *start = firth_allocate(m->arena, 2, LONGEST_VARINT);
    char *end = put_head(start, number, PROTOBUF_C_WIRE_TYPE_VARINT, (uint64_t)value);
    FIRTH_PUSH(m->arena, m->fields,
               (firth_field){number, {start, (size_t)(end - start)}, .integer = value});
}

void firth_add_float_field(firth_message *m, int number, float value) {
    char *start = firth_allocate(m->arena, LONGEST_VARINT + sizeof value, 1);
    char *end = put_varint(start, (uint64_t)number << 3 | PROTOBUF_C_WIRE_TYPE_32BIT);
    end = put_bytes(end, (firth_bytes){(const char *)&value, sizeof value});
    FIRTH_PUSH(m->arena, m->fields,
               (firth_field){number, .encoded = {start, (size_t)(end - start)}});
}

void firth_add_bytes_field(firth_message *m, int number, firth_bytes bytes) {
    FIRTH_PUSH(m->arena, m->fields, (firth_field){number, .contents = bytes});
}

void firth_add_text_field(firth_message *m, int number, const char *text) {
    firth_add_bytes_field(m, number, firth_bytes_of(text));
}

void firth_add_message_field(firth_message *m, int number, firth_message *inner) {
    FIRTH_PUSH(m->arena, m->fields, (firth_field){number, .opened = inner});
}

firth_message *firth_add_new_message(firth_message *m, int number) {
    firth_message *inner = firth_new_message(m->arena);
    firth_add_message_field(m, number, inner);
    return inner;
}

void firth_keep_fields(firth_message *m, int number, int count) {
    int kept = 0;
    FIRTH_EACH (f, m->fields)
        if (f->number != number || count-- > 0) m->fields.items[kept++] = *f;
    m->fields.count = kept;
}

void firth_replace_messages(firth_message *m, int number, firth_messages inner) {
    firth_keep_fields(m, number, 0);
    FIRTH_EACH (each, inner)
        firth_add_message_field(m, number, *each);
}

void firth_drop_messages(firth_message *m, const firth_map *dropped) {
    int kept = 0;
    FIRTH_EACH (f, m->fields)
        if (!f->opened || !firth_get(dropped, f->opened)) m->fields.items[kept++] = *f;
    m->fields.count = kept;
}
