#include "cli/call/columns.h"

#include "cli/report/report.h"
#include "front/onnx/file/mapping.h"
#include "sources/source.h"
#include "train/model/parts.h"

#include <jansson.h>
#include <string.h>

static void release_json(void *json) {
    json_decref(json);
}

static firth_strings stored_words(firth_message *model, const char *input, const char *role) {
    const char *key = firth_format(model->arena, "%s.%s", input, role);
    json_t *list = json_loads(firth_property_of(model, MODEL_PROPERTY, key), 0, NULL);
    firth_defer(model->arena, release_json, list);
    firth_strings words = {0};
    for (const char *word; (word = json_string_value(json_array_get(list, (size_t)words.count)));)
        FIRTH_PUSH(model->arena, words, word);
    return words;
}

/* The first of the given words that training had in another place, or NULL. */
static const char *find_moved(firth_strings given, firth_strings trained) {
    for (int i = 0; i < given.count; i++)
        if (firth_has_string(trained, given.items[i]) &&
            (i >= trained.count || strcmp(given.items[i], trained.items[i]) != 0))
            return given.items[i];
    return NULL;
}

static const char *find_unknown(firth_strings given, firth_strings trained) {
    FIRTH_EACH (word, given)
        if (trained.count && !firth_has_string(trained, *word)) return *word;
    return NULL;
}

static void warn(firth_arena *arena, const firth_value *value, const char *word, const char *fault,
                 firth_strings trained) {
    if (!word) return;
    firth_error warning;
    firth_describe(&warning, firth_in_file(value->rows->path), "'%s' %s; '%s' was trained on %s",
                   firth_printable(arena, word), fault, value->port->name,
                   firth_printable(arena, firth_join(arena, trained)));
    firth_print_softly(stderr, "warning", &warning);
}

/* Columns may have been renamed, but a word that is new has no meaning to the model. */
static void compare(firth_message *model, const firth_value *value) {
    firth_strings fields = stored_words(model, value->port->name, "fields"),
                  classes = stored_words(model, value->port->name, "classes");
    warn(model->arena, value, find_moved(value->rows->fields, fields),
         "is another column than in training", fields);
    warn(model->arena, value, find_moved(value->rows->classes, classes),
         "has another number than in training", classes);
    warn(model->arena, value, find_unknown(value->rows->classes, classes), "is a new class",
         classes);
}

firth_status firth_warn_of_columns(const firth_model_file *model, const firth_values *values,
                                   firth_error *error) {
    firth_message *message = NULL;
    FIRTH_EACH (value, *values) {
        if (!value->rows || !(value->rows->fields.count || value->rows->classes.count)) continue;
        if (!message) {
            firth_mapping whole = {.bytes = model->bytes};
            if (!whole.bytes.start && !firth_is_special_file(model->path))
                FIRTH_TRY(firth_map_file(values->arena, model->path, &whole, error));
            message = firth_open_message(values->arena, whole.bytes);
        }
        compare(message, value);
    }
    return FIRTH_OK;
}
