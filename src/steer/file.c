#include "steer/file.h"

#include "base/format_version.h"
#include "base/spelling.h"
#include "steer/yaml.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define REFUSE(error, node, ...) firth_fail(error, (node)->location, FIRTH_BAD_INPUT, __VA_ARGS__)

enum { MOST_MIB = 256 };

enum { VERSION = 1 };

const char firth_schedule_heading[] = "firth-schedule: 1\n";

static bool is_same_name(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool firth_is_same_title(firth_title a, firth_title b) {
    return is_same_name(a.kernel, b.kernel) && is_same_name(a.owner, b.owner) &&
           is_same_name(a.source, b.source);
}

const char *firth_key_of_title(firth_arena *arena, firth_title title) {
    const char *names[] = {title.source, title.owner, title.kernel};
    firth_text key = {.arena = arena};
    for (int i = 0; i < FIRTH_COUNT(names); i++)
        firth_print(&key, "%zu:%s", names[i] ? strlen(names[i]) : 0, names[i] ? names[i] : "");
    return firth_string(&key);
}

/* Reading. */

static bool parse_value(const char *text, int *value) {
    static const char *const words[] = {"off", "on", "false", "true"};
    for (int i = 0; i < FIRTH_COUNT(words); i++) {
        *value = i % 2;
        if (strcmp(text, words[i]) == 0) return true;
    }
    char *end;
    errno = 0;
    long number = strtol(text, &end, 10);
    *value = (int)number;
    return end != text && !*end && !errno && number == *value;
}

firth_status firth_add_setting(firth_arena *arena, firth_setting_list *list, const char *name,
                               const char *value, firth_location location, firth_error *error) {
    firth_setting setting = {firth_printable(arena, name), .line = location.line};
    if (!parse_value(value, &setting.value))
        return firth_fail(error, location, FIRTH_BAD_INPUT, "`%s` takes a whole number, on or off",
                          setting.name);
    FIRTH_PUSH(arena, *list, setting);
    return FIRTH_OK;
}

static firth_status read_choices(firth_arena *arena, const firth_yaml *choices,
                                 firth_setting_list *list, firth_error *error) {
    if (!choices) return FIRTH_OK;
    if (choices->kind == FIRTH_YAML_LIST || *choices->text)
        return REFUSE(error, choices, "`choices` takes lines of the form NAME: VALUE");
    FIRTH_EACH (item, choices->items)
        FIRTH_TRY(
            firth_add_setting(arena, list, (*item)->key, (*item)->text, (*item)->location, error));
    return FIRTH_OK;
}

static firth_status read_name(const firth_yaml *document, const char *key, const char **name,
                              firth_error *error) {
    const firth_yaml *field = firth_yaml_field(document, key);
    if (!field) return FIRTH_OK;
    if (*name) return REFUSE(error, field, "an entry has a function or a node, but not both");
    *name = field->text;
    return **name ? FIRTH_OK : REFUSE(error, field, "`%s` takes a name", key);
}

static firth_status read_entry(firth_arena *arena, const firth_yaml *document,
                               firth_schedule_entry *entry, firth_error *error) {
    FIRTH_TRY(firth_check_keys(arena, document, "source,function,node,kernel,choices,tree", error));
    FIRTH_TRY(read_name(document, "source", &entry->title.source, error));
    FIRTH_TRY(read_name(document, "function", &entry->title.owner, error));
    FIRTH_TRY(read_name(document, "node", &entry->title.owner, error));
    FIRTH_TRY(read_name(document, "kernel", &entry->title.kernel, error));
    if (!entry->title.source) return REFUSE(error, document, "this entry names no `source`");
    const firth_yaml *kernel = firth_yaml_field(document, "kernel");
    entry->line = (kernel ? kernel : document->items.items[0])->location.line;
    entry->tree = firth_yaml_field(document, "tree");
    if (entry->tree && !kernel) return REFUSE(error, entry->tree, "a tree needs a `kernel`");
    return read_choices(arena, firth_yaml_field(document, "choices"), &entry->choices, error);
}

static firth_status check_heading(const firth_yaml *heading, const firth_yaml *version,
                                  firth_error *error) {
    FIRTH_TRY(firth_check_format_version(version->text, VERSION, "file of schedules",
                                         version->location, error));
    if (heading->items.count == 1) return FIRTH_OK;
    return REFUSE(error, heading->items.items[1], "a line of `---` must come before each entry");
}

typedef struct cursor {
    const char *at;
    int line;
} cursor;

/* Does a line end with the byte here? YAML has more ways for that than C. */
static bool ends_line(const char *start, const char *at) {
    static const char *const ends[] = {"\n", "\xc2\x85", "\u2028", "\u2029"};
    for (int i = 0; i < FIRTH_COUNT(ends); i++) {
        size_t length = strlen(ends[i]);
        if ((size_t)(at + 1 - start) >= length && memcmp(at + 1 - length, ends[i], length) == 0)
            return true;
    }
    return *at == '\r' && at[1] != '\n';
}

/* The text up to the start of a document, or all that is left. */
static const char *take_lines(firth_arena *arena, cursor *c, const firth_yaml *until) {
    const char *start = c->at;
    for (; *c->at && (!until || c->line < until->location.line); c->at++)
        c->line += ends_line(start, c->at);
    bool is_open = c->at > start && !ends_line(start, c->at - 1);
    return firth_format(arena, "%.*s%s", (int)(c->at - start), start, is_open ? "\n" : "");
}

static firth_status add_entry(firth_arena *arena, firth_schedule_file *file,
                              firth_dictionary *titles, const firth_yaml *document,
                              firth_error *error) {
    firth_schedule_entry entry = {0};
    FIRTH_TRY(read_entry(arena, document, &entry, error));
    const char *key = firth_key_of_title(arena, entry.title);
    const int *earlier = firth_look_up(titles, key);
    if (earlier)
        return firth_fail(error, firth_line_of(file, entry.line), FIRTH_BAD_INPUT,
                          "line %d has an entry for this already", *earlier);
    firth_enter_word(titles, key, firth_duplicate(arena, &entry.line, 1, sizeof entry.line));

    key = firth_key_of_title(arena, (firth_title){NULL, entry.title.owner, entry.title.kernel});
    earlier = firth_look_up(&file->places, key);
    entry.namesake = earlier ? *earlier : -1;
    firth_enter_word(&file->places, key,
                     firth_duplicate(arena, &file->entries.count, 1, sizeof(int)));
    FIRTH_PUSH(arena, file->entries, entry);
    return FIRTH_OK;
}

static const char **latest_text(firth_schedule_file *file) {
    return file->entries.count ? &file->entries.items[file->entries.count - 1].text
                               : &file->heading;
}

/* An entry that is commented out stays with the text before it. */
static firth_status read_entries(firth_arena *arena, firth_schedule_file *file,
                                 const firth_yaml *documents, int first, firth_error *error) {
    cursor c = {file->text, 1};
    firth_dictionary titles = {.arena = arena};
    for (int i = first; i < documents->items.count; i++) {
        const firth_yaml *document = documents->items.items[i];
        if (document->kind == FIRTH_YAML_TEXT && !*document->text) continue;
        *latest_text(file) = take_lines(arena, &c, document);
        FIRTH_TRY(add_entry(arena, file, &titles, document, error));
    }
    *latest_text(file) = take_lines(arena, &c, NULL);
    return FIRTH_OK;
}

/* A file that states no version is of version 1. If it is written again, it will say so. */
static firth_status read_documents(firth_arena *arena, firth_schedule_file *file,
                                   const firth_yaml *documents, firth_error *error) {
    if (!documents->items.count)
        return firth_fail(
            error, firth_line_of(file, 1), FIRTH_BAD_INPUT,
            "this file is empty; `firth show --as schedule` writes one to start from");
    const firth_yaml *first = documents->items.items[0],
                     *version = firth_yaml_field(first, "firth-schedule");
    if (version) FIRTH_TRY(check_heading(first, version, error));
    FIRTH_TRY(read_entries(arena, file, documents, version ? 1 : 0, error));
    if (version) return FIRTH_OK;
    file->heading = firth_format(arena, "%s%s", firth_schedule_heading, file->heading);
    firth_schedule_entry *entry = file->entries.items;
    if (entry && strncmp(entry->text, "---", 3) != 0)
        entry->text = firth_format(arena, "---\n%s", entry->text);
    return FIRTH_OK;
}

firth_status firth_parse_schedule(firth_arena *arena, const char *path, firth_bytes text,
                                  const firth_schedule_file **file, firth_error *error) {
    firth_schedule_file *made = FIRTH_NEW(arena, firth_schedule_file);
    firth_text copy = {.arena = arena};
    firth_append(&copy, text.start, text.length);
    *made = (firth_schedule_file){firth_copy_string(arena, path), .text = firth_string(&copy),
                                  .places.arena = arena};
    if (strlen(made->text) < text.length)
        return firth_fail(error, firth_in_file(path), FIRTH_BAD_INPUT,
                          "a file of schedules is text in UTF-8, and this has a zero byte");
    const firth_yaml *documents;
    FIRTH_TRY(firth_parse_yaml(arena, made->path, firth_bytes_of(made->text), &documents, error));
    *file = made;
    return read_documents(arena, made, documents, error);
}

firth_status firth_read_schedule(firth_arena *arena, const char *path,
                                 const firth_schedule_file **file, firth_error *error) {
    firth_text text;
    FIRTH_TRY(firth_read_bounded_file(arena, path, MOST_MIB, &text, error));
    return firth_parse_schedule(arena, path, (firth_bytes){firth_string(&text), text.length}, file,
                                error);
}

static bool ends_with_part(const char *path, const char *end) {
    size_t length = strlen(path), wanted = strlen(end);
    if (wanted > length || strcmp(path + length - wanted, end) != 0) return false;
    return wanted == length || path[length - wanted - 1] == '/';
}

bool firth_names_source(firth_arena *arena, const char *source, const char *path) {
    if (ends_with_part(firth_as_utf8(arena, path), source)) return true;
    char whole[PATH_MAX];
    return strchr(source, '/') && realpath(path, whole) &&
           ends_with_part(firth_as_utf8(arena, whole), source);
}

const firth_schedule_entry *firth_find_schedule_entry(firth_arena *arena,
                                                      const firth_schedule_file *file,
                                                      const char *path, const char *owner,
                                                      const char *kernel) {
    const int *last =
        firth_look_up(&file->places, firth_key_of_title(arena, (firth_title){NULL, owner, kernel}));
    const firth_schedule_entry *found = NULL, *entries = file->entries.items;
    for (int place = last ? *last : -1; place >= 0; place = entries[place].namesake)
        if (firth_names_source(arena, entries[place].title.source, path)) found = &entries[place];
    return found;
}

bool firth_names_any_source(firth_arena *arena, const char *source, firth_strings paths) {
    FIRTH_EACH (path, paths)
        if (firth_names_source(arena, source, *path)) return true;
    return false;
}

bool firth_seems_mistyped(firth_arena *arena, const char *source, const char *path) {
    const char *name = firth_base_name(source), *own = firth_base_name(path);
    if (strcmp(name, own) == 0 || !*firth_suggest_names(arena, name, (firth_strings){&own, 1, 1}) ||
        firth_file_exists(source))
        return false;
    char whole[PATH_MAX];
    if (!realpath(path, whole)) return false;
    for (char *slash; (slash = strrchr(whole, '/'));) {
        *slash = '\0';
        if (firth_file_exists(firth_format(arena, "%s/%s", whole, source))) return false;
    }
    return true;
}

firth_status firth_check_schedule_sources(firth_arena *arena, const firth_schedule_file *file,
                                          firth_strings paths, firth_error *error) {
    FIRTH_EACH (entry, file->entries)
        if (firth_names_any_source(arena, entry->title.source, paths)) return FIRTH_OK;
    if (!file->entries.count) return FIRTH_OK;
    const firth_schedule_entry *first = file->entries.items;
    return firth_fail(error, firth_line_of(file, first->line), FIRTH_BAD_INPUT,
                      "this entry is for %s, which is not among the sources",
                      firth_printable(arena, first->title.source));
}

/* Writing. */

static void print_name(firth_text *out, const char *key, const char *name) {
    if (!name) return;
    firth_print(out, "%s: ", key);
    firth_print_json_string(out, name);
    firth_print(out, "\n");
}

void firth_print_title(firth_text *out, firth_title title) {
    firth_print(out, "---\n");
    print_name(out, "source", title.source);
    print_name(out, strcmp(firth_extension(title.source), ".onnx") == 0 ? "node" : "function",
               title.owner);
    print_name(out, "kernel", title.kernel);
}

void firth_print_choices(firth_text *out, firth_setting_list choices) {
    if (choices.count) firth_print(out, "choices:\n");
    FIRTH_EACH (choice, choices)
        firth_print(out, "  %s: %d\n", choice->name, choice->value);
}

void firth_print_tree(firth_text *out, const char *tree) {
    if (tree) firth_print(out, "tree:\n");
    for (size_t length; tree && *tree; tree += length + (tree[length] == '\n')) {
        length = strcspn(tree, "\n");
        firth_print(out, "  %.*s\n", (int)length, tree);
    }
}
