#include "sources/arrow_type.h"

#include "base/file.h"

#include <errno.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *format;
    firth_arrow_kind kind;
    firth_dtype stored;
} formats[] = {
    {"b", FIRTH_ARROW_BITS, FIRTH_BOOLEAN},        {"c", FIRTH_ARROW_NUMBERS, FIRTH_INT8},
    {"C", FIRTH_ARROW_NUMBERS, FIRTH_UINT8},       {"s", FIRTH_ARROW_NUMBERS, FIRTH_INT16},
    {"S", FIRTH_ARROW_NUMBERS, FIRTH_UINT16},      {"i", FIRTH_ARROW_NUMBERS, FIRTH_INT32},
    {"I", FIRTH_ARROW_NUMBERS, FIRTH_UINT32},      {"l", FIRTH_ARROW_NUMBERS, FIRTH_INT64},
    {"L", FIRTH_ARROW_NUMBERS, FIRTH_UINT64},      {"e", FIRTH_ARROW_NUMBERS, FIRTH_FLOAT16},
    {"f", FIRTH_ARROW_NUMBERS, FIRTH_FLOAT32},     {"g", FIRTH_ARROW_NUMBERS, FIRTH_FLOAT64},
    {"u", FIRTH_ARROW_STRINGS, FIRTH_INT32},       {"U", FIRTH_ARROW_STRINGS, FIRTH_INT64},
    {"vu", FIRTH_ARROW_STRING_VIEWS, FIRTH_INT32}, {"+l", FIRTH_ARROW_LISTS, FIRTH_INT32},
    {"+L", FIRTH_ARROW_LISTS, FIRTH_INT64},        {"+vl", FIRTH_ARROW_LIST_VIEWS, FIRTH_INT32},
    {"+vL", FIRTH_ARROW_LIST_VIEWS, FIRTH_INT64},
};

/* "d:PRECISION,SCALE", and then ",BITS" unless they are 128. */
static bool parse_decimal(const char *format, firth_arrow_type *type) {
    char *rest = strchr(format, ',');
    if (!rest) return false;
    *type = (firth_arrow_type){FIRTH_ARROW_DECIMALS, .dtype = FIRTH_FLOAT64};
    type->scale = (int)strtol(rest + 1, &rest, 10);
    type->size = *rest ? strtol(rest + 1, NULL, 10) / 8 : 16;
    return type->size > 0;
}

static bool parse_format(const char *format, firth_arrow_type *type) {
    if (strncmp(format, "d:", 2) == 0) return parse_decimal(format, type);
    if (strncmp(format, "+w:", 3) == 0) {
        *type = (firth_arrow_type){FIRTH_ARROW_FIXED_LISTS, .size = strtoll(format + 3, NULL, 10)};
        return type->size >= 0;
    }
    for (int i = 0; i < FIRTH_COUNT(formats); i++) {
        if (strcmp(format, formats[i].format) != 0) continue;
        firth_arrow_kind kind = formats[i].kind;
        bool is_words = kind == FIRTH_ARROW_STRINGS || kind == FIRTH_ARROW_STRING_VIEWS;
        *type = (firth_arrow_type){kind, firth_stored_type(formats[i].stored), .is_words = is_words,
                                   .dtype = is_words ? FIRTH_INT64 : formats[i].stored};
        return true;
    }
    return false;
}

const firth_arrow_type *firth_parse_arrow_type(firth_arena *arena, const struct ArrowSchema *schema,
                                               firth_shape *shape) {
    firth_arrow_type *type = FIRTH_NEW(arena, firth_arrow_type);
    if (!parse_format(schema->format, type)) return NULL;
    const struct ArrowSchema *inner = schema->dictionary;
    if (inner) {
        if (type->kind != FIRTH_ARROW_NUMBERS) return NULL;
        type->kind = FIRTH_ARROW_DICTIONARY;
    } else if (type->kind >= FIRTH_ARROW_FIXED_LISTS) {
        if (schema->n_children != 1 || shape->rank == FIRTH_MAX_RANK) return NULL;
        inner = schema->children[0];
        shape->extents[shape->rank++] =
            type->kind == FIRTH_ARROW_FIXED_LISTS ? type->size : FIRTH_UNKNOWN_EXTENT;
    }
    if (!inner) return type;
    type->inner = firth_parse_arrow_type(arena, inner, shape);
    if (!type->inner) return NULL;
    type->dtype = type->inner->dtype;
    type->is_words = type->inner->is_words;
    return type;
}

/* Metadata is a count of pairs, and then each key and each value after its length. */
static firth_bytes next_string(const char **metadata) {
    firth_bytes string = {*metadata + 4, (size_t)firth_load_scalar(FIRTH_I32, *metadata).integer};
    *metadata = string.start + string.length;
    return string;
}

static bool is_text(firth_bytes bytes, const char *text) {
    return bytes.length == strlen(text) && memcmp(bytes.start, text, bytes.length) == 0;
}

static firth_bytes find_metadata(const char *metadata, const char *wanted) {
    int64_t pairs = metadata ? firth_load_scalar(FIRTH_I32, metadata).integer : 0;
    for (const char *at = pairs ? metadata + 4 : NULL; pairs > 0; pairs--) {
        firth_bytes key = next_string(&at), value = next_string(&at);
        if (is_text(key, wanted)) return value;
    }
    return firth_bytes_of("");
}

firth_status firth_take_tensor_shape(const struct ArrowSchema *schema, firth_shape *shape,
                                     firth_error *error) {
    firth_bytes extension = find_metadata(schema->metadata, "ARROW:extension:name");
    if (shape->rank != 1 || !is_text(extension, "arrow.fixed_shape_tensor")) return FIRTH_OK;
    firth_bytes text = find_metadata(schema->metadata, "ARROW:extension:metadata");
    errno = 0;
    json_t *about = json_loadb(text.start, text.length, 0, NULL);
    if (!about && errno == ENOMEM) return firth_fail_memory(error);
    const json_t *extents = json_object_get(about, "shape");
    firth_shape tensor = {.rank = (int)json_array_size(extents)};
    if (tensor.rank > FIRTH_MAX_RANK) tensor.rank = 0;
    for (int axis = 0; axis < tensor.rank; axis++) {
        const json_t *place = json_array_get(json_object_get(about, "permutation"), (size_t)axis);
        bool is_in_order = !place || json_integer_value(place) == axis;
        tensor.extents[axis] =
            is_in_order ? json_integer_value(json_array_get(extents, (size_t)axis)) : -1;
    }
    json_decref(about);
    if (tensor.rank && firth_count_elements(&tensor) == shape->extents[0]) *shape = tensor;
    return FIRTH_OK;
}
