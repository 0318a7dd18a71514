#include "steer/yaml.h"

#include "base/spelling.h"

#include <ctype.h>
#include <string.h>
#include <yaml.h>

enum { MOST_LEVELS = 256, MOST_KEYS = 1024 };

typedef struct reader {
    firth_arena *arena;
    const char *path;
    firth_bytes text;
    yaml_parser_t parser;
    yaml_event_t event;
    firth_error *error;
} reader;

firth_yaml *firth_add_yaml(firth_arena *arena, firth_yaml *parent, const char *key,
                           firth_yaml_kind kind) {
    firth_yaml *node = FIRTH_NEW(arena, firth_yaml);
    *node = (firth_yaml){kind, .key = key, .text = ""};
    if (parent) FIRTH_PUSH(arena, parent->items, node);
    return node;
}

void firth_add_yaml_text(firth_arena *arena, firth_yaml *parent, const char *key,
                         const char *text) {
    firth_add_yaml(arena, parent, key, FIRTH_YAML_TEXT)->text = text;
}

const firth_yaml *firth_yaml_field(const firth_yaml *mapping, const char *key) {
    FIRTH_EACH (item, mapping->items)
        if ((*item)->key && strcmp((*item)->key, key) == 0) return *item;
    return NULL;
}

/* Reading. */

static void close_reader(void *data) {
    reader *r = data;
    yaml_event_delete(&r->event);
    yaml_parser_delete(&r->parser);
}

static firth_location place_of(const reader *r, yaml_mark_t mark) {
    return (firth_location){r->path, (int)mark.line + 1, (int)mark.column + 1, NULL};
}

#define REFUSE(r, ...)                                                                             \
    firth_fail((r)->error, place_of(r, (r)->event.start_mark), FIRTH_BAD_INPUT, __VA_ARGS__)

static firth_status advance(reader *r) {
    yaml_event_delete(&r->event);
    if (yaml_parser_parse(&r->parser, &r->event)) return FIRTH_OK;
    const yaml_parser_t *p = &r->parser;
    if (p->error == YAML_MEMORY_ERROR) return firth_fail_memory(r->error);
    yaml_mark_t mark = p->problem_mark;
    /* A bad byte has only an offset. */
    for (size_t at = 0; p->error == YAML_READER_ERROR && at < p->problem_offset; at++)
        mark.line += at < r->text.length && r->text.start[at] == '\n';
    if (p->error == YAML_SCANNER_ERROR && *p->buffer.pointer == '\t')
        return firth_fail(r->error, place_of(r, mark), FIRTH_BAD_INPUT,
                          "this is not YAML, which is indented with spaces and never with tabs");
    return firth_fail(r->error, place_of(r, mark), FIRTH_BAD_INPUT, "this is not YAML: %s%s%s",
                      p->problem, p->context ? " " : "", p->context ? p->context : "");
}

static firth_status read_text(reader *r, const char **text) {
    if (r->event.type != YAML_SCALAR_EVENT) return REFUSE(r, "a key must be plain text");
    *text = firth_copy_string(r->arena, (const char *)r->event.data.scalar.value);
    if (strlen(*text) == r->event.data.scalar.length) return FIRTH_OK;
    return REFUSE(r, "this text holds a zero byte");
}

static firth_status read_value(reader *r, firth_yaml *node, int level);

static firth_status read_item(reader *r, firth_yaml *parent, int level) {
    firth_location location = place_of(r, r->event.start_mark);
    const char *key = NULL;
    if (parent->kind == FIRTH_YAML_MAPPING) {
        FIRTH_TRY(read_text(r, &key));
        if (parent->items.count == MOST_KEYS)
            return REFUSE(r, "there are more than %d keys", MOST_KEYS);
        if (firth_yaml_field(parent, key))
            return REFUSE(r, "`%s` is given twice", firth_printable(r->arena, key));
        FIRTH_TRY(advance(r));
    }
    firth_yaml *item = firth_add_yaml(r->arena, parent, key, FIRTH_YAML_TEXT);
    item->location = location;
    return read_value(r, item, level + 1);
}

/* Starts at the value's first event, and ends at its last. */
static firth_status read_value(reader *r, firth_yaml *node, int level) {
    if (r->event.type == YAML_SCALAR_EVENT) return read_text(r, &node->text);
    if (r->event.type == YAML_ALIAS_EVENT) return REFUSE(r, "aliases are not supported");
    if (level > MOST_LEVELS) return REFUSE(r, "this nests more than %d levels deep", MOST_LEVELS);
    node->kind = r->event.type == YAML_MAPPING_START_EVENT ? FIRTH_YAML_MAPPING : FIRTH_YAML_LIST;
    FIRTH_TRY(advance(r));
    while (r->event.type != YAML_MAPPING_END_EVENT && r->event.type != YAML_SEQUENCE_END_EVENT) {
        FIRTH_TRY(read_item(r, node, level));
        FIRTH_TRY(advance(r));
    }
    return FIRTH_OK;
}

firth_status firth_parse_yaml(firth_arena *arena, const char *path, firth_bytes text,
                              const firth_yaml **documents, firth_error *error) {
    reader *r = FIRTH_NEW(arena, reader);
    *r = (reader){arena, path, text, .error = error};
    if (!yaml_parser_initialize(&r->parser)) return firth_fail_memory(error);
    firth_defer(arena, close_reader, r);
    yaml_parser_set_input_string(&r->parser, (const unsigned char *)(text.length ? text.start : ""),
                                 text.length);
    firth_yaml *all = firth_add_yaml(arena, NULL, NULL, FIRTH_YAML_LIST);
    *documents = all;
    while (r->event.type != YAML_STREAM_END_EVENT) {
        FIRTH_TRY(advance(r));
        if (r->event.type != YAML_DOCUMENT_START_EVENT) continue;
        firth_yaml *document = firth_add_yaml(arena, all, NULL, FIRTH_YAML_TEXT);
        document->location = place_of(r, r->event.start_mark);
        FIRTH_TRY(advance(r));
        FIRTH_TRY(read_value(r, document, 0));
    }
    return FIRTH_OK;
}

firth_status firth_check_keys(firth_arena *arena, const firth_yaml *mapping, const char *keys,
                              firth_error *error) {
    firth_strings known = firth_split(arena, keys);
    if (mapping->kind != FIRTH_YAML_MAPPING)
        return firth_fail(error, mapping->location, FIRTH_BAD_INPUT,
                          "a mapping belongs here, with keys among %s", firth_join(arena, known));
    FIRTH_EACH (item, mapping->items)
        if (!firth_has_string(known, (*item)->key))
            return firth_fail(error, (*item)->location, FIRTH_BAD_INPUT,
                              "`%s` does not belong here, where the keys are %s%s",
                              firth_printable(arena, (*item)->key), firth_join(arena, known),
                              firth_suggest_names(arena, (*item)->key, known));
    return FIRTH_OK;
}

/* Comparing. */

static bool is_in_word(char letter) {
    return isalnum((unsigned char)letter) || letter == '_';
}

/* The next letter, or one space in place of those between two words. */
static char take_letter(const char **text, char previous) {
    size_t spaces = strspn(*text, " \t\n");
    *text += spaces;
    if (spaces && is_in_word(previous) && is_in_word(**text)) return ' ';
    return *(*text)++;
}

static bool is_same_text(const char *a, const char *b) {
    for (char previous = ' '; previous;) {
        char next = take_letter(&a, previous);
        if (next != take_letter(&b, previous)) return false;
        previous = next;
    }
    return true;
}

bool firth_is_same_yaml(const firth_yaml *a, const firth_yaml *b) {
    if (!b || a->kind != b->kind || a->items.count != b->items.count) return false;
    for (int i = 0; i < a->items.count; i++) {
        const firth_yaml *item = a->items.items[i];
        if (!firth_is_same_yaml(item,
                                item->key ? firth_yaml_field(b, item->key) : b->items.items[i]))
            return false;
    }
    return is_same_text(a->text, b->text);
}

/* Printing. */

static void print_text(firth_text *out, const char *text) {
    if (*text && !text[strspn(text, "0123456789")])
        firth_print(out, "%s", text);
    else
        firth_print_json_string(out, text);
}

static void print_mapping(firth_text *out, const firth_yaml *mapping, int indent, bool is_item);

static void print_list(firth_text *out, const firth_yaml *list, int indent) {
    if (list->items.count && list->items.items[0]->kind == FIRTH_YAML_MAPPING) {
        firth_print(out, "\n");
        FIRTH_EACH (item, list->items)
            print_mapping(out, *item, indent + 2, true);
        return;
    }
    firth_print(out, " [");
    FIRTH_EACH (item, list->items) {
        firth_print(out, "%s ", item == list->items.items ? "" : ",");
        print_text(out, (*item)->text);
    }
    firth_print(out, " ]\n");
}

static void print_mapping(firth_text *out, const firth_yaml *mapping, int indent, bool is_item) {
    FIRTH_EACH (each, mapping->items) {
        const firth_yaml *item = *each;
        firth_print(out, "%*s%s:", indent, is_item && each == mapping->items.items ? "- " : "",
                    item->key);
        if (item->kind == FIRTH_YAML_LIST) {
            print_list(out, item, indent);
            continue;
        }
        if (item->kind == FIRTH_YAML_TEXT) {
            firth_print(out, " ");
            print_text(out, item->text);
        }
        firth_print(out, "\n");
        print_mapping(out, item, indent + 2, false);
    }
}

void firth_print_yaml(firth_text *out, const firth_yaml *mapping) {
    print_mapping(out, mapping, 0, false);
}
