/* Changes to an ONNX model, field by field, through protobuf-c's descriptors. */
#include "base/type.h"
#include "mutator.h"

#include <math.h>
#include <onnx.pb-c.h>
#include <string.h>

enum { LARGEST_TENSOR = 2048 };

typedef struct field {
    char *message;
    const ProtobufCFieldDescriptor *declared;
} field;

typedef FIRTH_LIST(field) fields;

typedef struct editor {
    mutator *m;
    fields own, donated;
} editor;

static bool is_repeated(field f) {
    return f.declared->label == PROTOBUF_C_LABEL_REPEATED;
}

static void *place_of(field f) {
    return f.message + f.declared->offset;
}

static void *quantifier_of(field f) {
    return f.message + f.declared->quantifier_offset;
}

static size_t count_of(field f) {
    if (is_repeated(f)) return *(size_t *)quantifier_of(f);
    if (f.declared->type == PROTOBUF_C_TYPE_MESSAGE) return *(void **)place_of(f) != NULL;
    return *(protobuf_c_boolean *)quantifier_of(f) != 0;
}

static size_t item_size(field f) {
    ProtobufCType type = f.declared->type;
    if (type == PROTOBUF_C_TYPE_BYTES) return sizeof(ProtobufCBinaryData);
    if (type == PROTOBUF_C_TYPE_MESSAGE) return sizeof(void *);
    return type == PROTOBUF_C_TYPE_INT32 || type == PROTOBUF_C_TYPE_FLOAT ? 4 : 8;
}

static void *item_of(field f, size_t index) {
    return is_repeated(f) ? *(char **)place_of(f) + index * item_size(f) : place_of(f);
}

static void list_fields(firth_arena *arena, ProtobufCMessage *message, fields *all) {
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        field f = {(char *)message, &message->descriptor->fields[i]};
        FIRTH_PUSH(arena, *all, f);
        for (size_t k = 0; f.declared->type == PROTOBUF_C_TYPE_MESSAGE && k < count_of(f); k++)
            list_fields(arena, *(ProtobufCMessage **)item_of(f, k), all);
    }
}

static void *allocate(void *arena, size_t size) {
    return firth_allocate(arena, 1, size);
}

static void keep(void *arena, void *memory) {
    (void)arena;
    (void)memory;
}

static ProtobufCMessage *unpacked(mutator *m, const ProtobufCMessageDescriptor *descriptor,
                                  firth_bytes bytes) {
    return protobuf_c_message_unpack(descriptor, &(ProtobufCAllocator){allocate, keep, m->arena},
                                     bytes.length, (const uint8_t *)bytes.start);
}

static firth_bytes packed(mutator *m, const ProtobufCMessage *message) {
    uint8_t *bytes = firth_allocate(m->arena, protobuf_c_message_get_packed_size(message), 1);
    return (firth_bytes){(const char *)bytes, protobuf_c_message_pack(message, bytes)};
}

/* Values. */

static double any_real(mutator *m) {
    static const double reals[] = {0,    -0.0,  0.5,      -1.5,      1e-30,
                                   1e30, -1e30, INFINITY, -INFINITY, NAN};
    return one_in(m, 2) ? ANY_OF(m, reals) : (double)changed_integer(m, 1);
}

static void change_number(mutator *m, ProtobufCType type, void *at) {
    firth_type stored = type == PROTOBUF_C_TYPE_FLOAT    ? FIRTH_F32
                        : type == PROTOBUF_C_TYPE_DOUBLE ? FIRTH_F64
                        : type == PROTOBUF_C_TYPE_INT32  ? FIRTH_I32
                                                         : FIRTH_I64;
    double real = any_real(m);
    if (stored == FIRTH_F32) {
        memcpy(at, &(float){(float)real}, sizeof(float));
    } else if (stored == FIRTH_F64) {
        memcpy(at, &real, sizeof real);
    } else {
        int64_t integer = changed_integer(m, firth_load_scalar(stored, at).integer);
        memcpy(at, &integer, (size_t)firth_type_size(stored));
    }
}

static size_t element_size(const FirthOnnx__Tensor *t) {
    static const size_t sizes[] = {0, 4, 1, 1, 2, 2, 4, 8, 0, 1, 2, 8, 4, 8, 0, 0, 2};
    return t->dtype >= 0 && t->dtype < FIRTH_COUNT(sizes) ? sizes[t->dtype] : 0;
}

static void change_element(mutator *m, FirthOnnx__Tensor *t) {
    enum { ONNX_FLOAT = 1, ONNX_DOUBLE = 11 };
    size_t size = element_size(t);
    if (!size || t->raw.len < size) return;
    uint8_t *element = t->raw.data + below(m, t->raw.len / size) * size, wide[8] = {0};
    memcpy(wide, element, size);
    change_number(m,
                  t->dtype == ONNX_FLOAT    ? PROTOBUF_C_TYPE_FLOAT
                  : t->dtype == ONNX_DOUBLE ? PROTOBUF_C_TYPE_DOUBLE
                                            : PROTOBUF_C_TYPE_INT64,
                  wide);
    memcpy(element, wide, size);
}

/* Repeats or cuts the raw data to the size that the type and the shape need. */
static void fit_data(mutator *m, FirthOnnx__Tensor *t) {
    double size = (double)element_size(t);
    for (size_t axis = 0; axis < t->n_extents; axis++)
        size *= (double)t->extents[axis];
    if (!t->has_raw || !(size >= 0 && size <= LARGEST_TENSOR)) return;
    ProtobufCBinaryData fitted = {(size_t)size, firth_allocate(m->arena, (size_t)size, 1)};
    for (size_t i = 0; t->raw.len && i < fitted.len; i++)
        fitted.data[i] = t->raw.data[i % t->raw.len];
    t->raw = fitted;
}

/* Fields. */

static bool names_values(field f) {
    const char *name = f.declared->name;
    return f.declared->type == PROTOBUF_C_TYPE_BYTES &&
           (strcmp(name, "inputs") == 0 || strcmp(name, "outputs") == 0);
}

static bool is_alike(field a, field b) {
    if (a.declared->descriptor) return a.declared->descriptor == b.declared->descriptor;
    return a.declared == b.declared || (names_values(a) && names_values(b));
}

/* Overwrites an item with a copy of one from a like field, of this model or of the donor. */
static bool borrow_item(editor *e, field f, void *item) {
    fields from = one_in(e->m, names_values(f) ? 10 : 2) ? e->donated : e->own;
    void *chosen = NULL;
    size_t seen = 0;
    FIRTH_EACH (other, from)
        if (is_alike(f, *other) && count_of(*other) && one_in(e->m, ++seen))
            chosen = item_of(*other, below(e->m, count_of(*other)));
    if (!chosen) return false;
    if (f.declared->descriptor)
        *(void **)item = unpacked(e->m, f.declared->descriptor, packed(e->m, *(void **)chosen));
    else
        memmove(item, chosen, item_size(f));
    return true;
}

static void change_item(editor *e, field f, void *item) {
    ProtobufCBinaryData *text = item;
    if (strcmp(f.declared->name, "raw") == 0) {
        change_element(e->m, (FirthOnnx__Tensor *)f.message);
    } else if (f.declared->type == PROTOBUF_C_TYPE_BYTES && one_in(e->m, 8)) {
        firth_bytes bytes = changed_bytes(e->m, (firth_bytes){(char *)text->data, text->len});
        *text = (ProtobufCBinaryData){one_in(e->m, 3) ? 0 : bytes.length, (uint8_t *)bytes.start};
    } else if (f.declared->type == PROTOBUF_C_TYPE_BYTES || f.declared->descriptor) {
        borrow_item(e, f, item);
    } else {
        change_number(e->m, f.declared->type, item);
    }
}

static void add_item(editor *e, field f) {
    size_t count = count_of(f), size = item_size(f), at = below(e->m, count + 1);
    char *items = firth_allocate(e->m->arena, count + 1, size);
    if (!borrow_item(e, f, items + at * size) && f.declared->descriptor) return;
    for (size_t i = 0; i < count; i++)
        memcpy(items + (i + (i >= at)) * size, item_of(f, i), size);
    if (is_repeated(f)) {
        *(char **)place_of(f) = items;
        *(size_t *)quantifier_of(f) = count + 1;
        return;
    }
    memcpy(place_of(f), items, size);
    if (!f.declared->descriptor) *(protobuf_c_boolean *)quantifier_of(f) = true;
}

static void drop_item(field f, size_t index) {
    if (is_repeated(f))
        memmove(item_of(f, index), item_of(f, index + 1),
                (--*(size_t *)quantifier_of(f) - index) * item_size(f));
    else if (f.declared->descriptor)
        *(void **)place_of(f) = NULL;
    else
        *(protobuf_c_boolean *)quantifier_of(f) = false;
}

/* How often it is changed. Most changes to names and to the outer messages are refused at once. */
static size_t weight_of(field f) {
    static const char often[] = " extent extents axes integer integers real reals raw attributes "
                                "op_type text label ";
    const char *found = strstr(often, f.declared->name);
    bool is_often = found && found[-1] == ' ' && found[strlen(f.declared->name)] == ' ';
    if (!count_of(f)) return strcmp(f.declared->name, "attributes") == 0 ? 200 : 1;
    return is_often                                                              ? 200
           : f.declared->descriptor || f.declared->type == PROTOBUF_C_TYPE_BYTES ? 10
                                                                                 : 40;
}

static void change_field(editor *e) {
    field f = {0};
    size_t total = 0;
    FIRTH_EACH (other, e->own) {
        size_t weight = weight_of(*other);
        if (below(e->m, total += weight) < weight) f = *other;
    }
    if (!f.declared) return;
    size_t count = count_of(f), index = below(e->m, count);
    if (!count || (is_repeated(f) && one_in(e->m, 4)))
        add_item(e, f);
    else if (one_in(e->m, is_repeated(f) ? 4 : 16))
        drop_item(f, index);
    else
        change_item(e, f, item_of(f, index));
}

/* Extents and types must agree across a model, so this changes all that are equal. */
static void change_everywhere(editor *e, const char *prefix) {
    int64_t old = 0, fresh = changed_integer(e->m, 12);
    size_t seen = 0;
    for (int is_changing = 0; is_changing < 2; is_changing++)
        FIRTH_EACH (f, e->own) {
            if (strncmp(f->declared->name, prefix, strlen(prefix)) != 0) continue;
            for (size_t i = 0; i < count_of(*f); i++) {
                int64_t value = 0;
                memcpy(&value, item_of(*f, i), item_size(*f));
                if (!is_changing && one_in(e->m, ++seen)) old = value;
                if (is_changing && value == old) memcpy(item_of(*f, i), &fresh, item_size(*f));
            }
        }
}

firth_bytes mutate(mutator *m, firth_bytes input) {
    ProtobufCMessage *model = unpacked(m, &firth_onnx__model__descriptor, input);
    if (!model || one_in(m, 20)) return (firth_bytes){0};
    editor e = {.m = m};
    list_fields(m->arena, model, &e.own);
    ProtobufCMessage *donor = unpacked(m, &firth_onnx__model__descriptor, m->donor);
    if (donor) list_fields(m->arena, donor, &e.donated);
    if (one_in(m, 5))
        change_everywhere(&e, one_in(m, 4) ? "dtype" : "extent");
    else
        change_field(&e);
    bool fits = !one_in(m, 20);
    FIRTH_EACH (f, e.own)
        if (fits && strcmp(f->declared->name, "raw") == 0)
            fit_data(m, (FirthOnnx__Tensor *)f->message);
    return packed(m, model);
}
