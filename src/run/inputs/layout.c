#include "run/inputs/layout.h"

#include "arrays/npy.h"
#include "base/format_version.h"

#include <jansson.h>
#include <string.h>

enum { VERSION = 1, BLOCK_ALIGNMENT = 16 };

static const int64_t farthest = (int64_t)1 << 40;

static void release_json(void *json) {
    json_decref(json);
}

static firth_status read_place(firth_value *value, json_t *entry, const char *path,
                               firth_error *error) {
    const firth_port *port = value->port;
    int null_depth = 0, block = 0;
    json_int_t before = 0, offset = 0;
    json_error_t why;
    if (json_unpack_ex(entry, &why, JSON_STRICT, "{s?i s?I s?i s?I}", "null", &null_depth, "before",
                       &before, "block", &block, "offset", &offset) != 0)
        return firth_fail(error, firth_in_file(path), FIRTH_BAD_INPUT,
                          "the entry of %s is not understood: %s", port->name, why.text);
    if (null_depth < 0 || block < 0 || before < 0 || before > firth_array_length(&value->array) ||
        offset < 0 || offset > farthest || offset % firth_type_size(port->type) ||
        (offset && !block) || ((before || block) && (!port->is_pointer || null_depth)))
        return firth_fail(error, firth_in_file(path), FIRTH_BAD_INPUT,
                          "the entry of %s does not fit its array; capture the call again",
                          port->name);
    value->place = (firth_placement){null_depth, before, block, offset};
    return FIRTH_OK;
}

static firth_status read_pointers(firth_arena *arena, const char *path, json_t **pointers,
                                  firth_error *error) {
    firth_text text;
    FIRTH_TRY(firth_read_file(arena, path, &text, error));
    json_error_t why;
    json_t *root = json_loadb(firth_string(&text), text.length, JSON_REJECT_DUPLICATES, &why);
    if (!root)
        return firth_fail(error, ((firth_location){path, why.line, why.column, NULL}),
                          FIRTH_BAD_INPUT, "%s", firth_printable(arena, why.text));
    firth_defer(arena, release_json, root);
    *pointers = json_object_get(root, "pointers");
    const json_t *version = json_object_get(root, "format");
    FIRTH_TRY(firth_check_format_version(
        version ? firth_format(arena, "%lld", json_integer_value(version)) : NULL, VERSION,
        "capture", firth_in_file(path), error));
    if (json_is_object(*pointers)) return FIRTH_OK;
    return firth_fail(error, firth_in_file(path), FIRTH_BAD_INPUT, "it lists no `pointers`");
}

firth_status firth_read_layout(firth_values *values, const char *folder, firth_error *error) {
    firth_arena *arena = values->arena;
    const char *path = firth_format(arena, "%s/capture.json", folder);
    if (!firth_file_exists(path)) return FIRTH_OK;
    json_t *pointers;
    FIRTH_TRY(read_pointers(arena, path, &pointers, error));
    int earlier_blocks = 0;
    FIRTH_EACH (value, *values)
        if (value->place.block > earlier_blocks) earlier_blocks = value->place.block;
    FIRTH_EACH (value, *values) {
        if (!value->file ||
            strcmp(value->file, firth_npy_path(arena, folder, value->port->name)) != 0)
            continue;
        value->is_captured = true;
        json_t *entry = json_object_get(pointers, value->port->name);
        if (entry) FIRTH_TRY(read_place(value, entry, path, error));
        if (value->place.block && earlier_blocks)
            return firth_fail(error, firth_in_file(path), FIRTH_BAD_INPUT,
                              "arrays that overlap cannot come from two captures");
    }
    return FIRTH_OK;
}

static const firth_value *find_placed(const firth_values *values) {
    FIRTH_EACH (value, *values)
        if (value->place.null_depth || value->place.before || value->place.block) return value;
    return NULL;
}

firth_status firth_require_unplaced(const firth_values *values, const char *what,
                                    firth_error *error) {
    const firth_value *value = find_placed(values);
    if (!value) return FIRTH_OK;
    const char *how = value->place.null_depth ? "is NULL"
                      : value->place.block    ? "overlaps another array"
                                              : "points into the middle of its array";
    return firth_fail(error, firth_in_file(value->file), FIRTH_UNSUPPORTED,
                      "in this capture %s %s, which %s cannot repeat", value->port->name, how,
                      what);
}

static size_t size_of_block(const firth_values *values, int block) {
    size_t size = 0;
    FIRTH_EACH (value, *values) {
        size_t end = (size_t)value->place.offset + firth_array_size(&value->array);
        if (value->place.block == block && end > size) size = end;
    }
    return (size + BLOCK_ALIGNMENT - 1) / BLOCK_ALIGNMENT * BLOCK_ALIGNMENT;
}

firth_status firth_lay_out(const firth_values *values, firth_lend *lend, void *data,
                           firth_array *arrays, firth_error *error) {
    for (int i = 0; i < values->count; i++) {
        const firth_value *value = &values->items[i];
        firth_placement place = value->place;
        int first = 0;
        while (first < i && (!place.block || values->items[first].place.block != place.block))
            first++;
        size_t size =
            place.block ? size_of_block(values, place.block) : firth_array_size(&value->array);
        void *memory = NULL;
        if (first < i)
            memory = arrays[first].elements - values->items[first].place.offset;
        else
            FIRTH_TRY(lend(data, value->port, size, &memory, error));
        arrays[i] = value->array;
        arrays[i].elements = place.offset ? (char *)memory + place.offset : memory;
    }
    return FIRTH_OK;
}

void *firth_address_in(const firth_value *value, const firth_array *array) {
    if (value->place.null_depth) return NULL;
    int64_t before = value->place.before * firth_type_size(array->type);
    return before ? array->elements + before : array->elements;
}
