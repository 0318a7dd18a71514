#include "driver/model_words.h"

#include "base/words.h"
#include "front/onnx/file/mapping.h"
#include "front/onnx/file/wire.h"

#include <jansson.h>
#include <string.h>

enum { MODEL_PROPERTY = 14, PROPERTY_KEY = 1, PROPERTY_VALUE = 2 };

/* Takes the message's next field of that number. */
static bool take_field(firth_bytes *message, uint64_t number, firth_bytes *contents) {
    const char *at = message->start, *end = at + message->length;
    for (firth_wire_field field = {0}; at < end && firth_read_wire_field(&at, end, &field);) {
        if (field.number != number || !field.contents.start) continue;
        *message = (firth_bytes){at, (size_t)(end - at)};
        *contents = field.contents;
        return true;
    }
    return false;
}

static const char *text_in(firth_arena *arena, firth_bytes message, uint64_t number) {
    firth_bytes field = {"", 0};
    take_field(&message, number, &field);
    firth_text text = {.arena = arena};
    firth_append(&text, field.start, field.length);
    return firth_string(&text);
}

firth_status firth_read_metadata(firth_arena *arena, const firth_model_file *file,
                                 firth_metadata *metadata, firth_error *error) {
    *metadata = (firth_metadata){.path = file->path};
    firth_mapping rest = {.bytes = file->bytes};
    if (!rest.bytes.start && firth_is_special_file(file->path)) return FIRTH_OK; /* used up */
    firth_arena *scratch = firth_child_arena(arena);
    if (!rest.bytes.start) FIRTH_TRY(firth_map_file(scratch, file->path, &rest, error));
    for (firth_bytes property; take_field(&rest.bytes, MODEL_PROPERTY, &property);) {
        const char *key = text_in(arena, property, PROPERTY_KEY);
        if (!firth_matches(key, "*.fields *.classes *.words")) continue;
        FIRTH_PUSH(arena, metadata->keys, key);
        FIRTH_PUSH(arena, metadata->values, text_in(arena, property, PROPERTY_VALUE));
    }
    firth_release(scratch);
    return FIRTH_OK;
}

static const char *find_entry(firth_arena *arena, const firth_metadata *metadata, const char *port,
                              const char *role) {
    const char *key = firth_format(arena, "%s.%s", port, role);
    for (int i = 0; i < metadata->keys.count; i++)
        if (strcmp(metadata->keys.items[i], key) == 0) return metadata->values.items[i];
    return "";
}

static void release_json(void *json) {
    json_decref(json);
}

/* NULL if it is not JSON. */
static const json_t *parse(firth_arena *arena, const char *text) {
    json_t *json = *text ? json_loads(text, 0, NULL) : NULL;
    firth_defer(arena, release_json, json);
    return json;
}

static firth_strings words_in(firth_arena *arena, const json_t *list) {
    firth_strings words = {0};
    for (const char *word; (word = json_string_value(json_array_get(list, (size_t)words.count)));)
        FIRTH_PUSH(arena, words, firth_copy_string(arena, word));
    return words;
}

static bool take_legend(firth_arena *arena, const json_t *lists, firth_legend *legend) {
    for (size_t i = 0; i < json_array_size(lists); i++) {
        const json_t *list = json_array_get(lists, i);
        firth_strings words = words_in(arena, list);
        if (!json_is_array(list) || (size_t)words.count != json_array_size(list)) return false;
        FIRTH_PUSH(arena, *legend, words);
    }
    return json_is_array(lists);
}

firth_status firth_find_model_words(firth_arena *arena, const firth_metadata *metadata,
                                    const char *port, firth_model_words *words,
                                    firth_error *error) {
    firth_arena *scratch = firth_child_arena(arena);
    const char *fields = find_entry(scratch, metadata, port, "fields"),
               *classes = find_entry(scratch, metadata, port, "classes"),
               *legend = find_entry(scratch, metadata, port, "words");
    *words = (firth_model_words){.fields = words_in(arena, parse(scratch, fields)),
                                 .classes = words_in(arena, parse(scratch, classes))};
    bool is_sound = !*legend || take_legend(arena, parse(scratch, legend), &words->legend);
    firth_release(scratch);
    if (is_sound) return FIRTH_OK;
    return firth_fail(error, firth_in_file(metadata->path), FIRTH_BAD_INPUT,
                      "its metadata '%s.words' cannot be read as a JSON list of lists of words",
                      firth_printable(arena, port));
}
