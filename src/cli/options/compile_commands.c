#include "cli/options/compile_commands.h"

#include "base/words.h"
#include "cli/cc/dialect.h"

#include <jansson.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static const char file_name[] = "compile_commands.json";

typedef struct recorded {
    const char *database;
    const char *folder; /* in which the compiler ran; NULL if the source has no entry */
    firth_strings words;
} recorded;

/* Finding a source's entry */

static void release_json(void *json) {
    json_decref(json);
}

static const char *string_at(const json_t *entry, const char *key) {
    return json_string_value(json_object_get(entry, key));
}

static bool read_words(firth_arena *arena, const json_t *entry, firth_strings *words) {
    const json_t *list = json_object_get(entry, "arguments");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *word = json_string_value(json_array_get(list, i));
        if (!word) return false;
        FIRTH_PUSH(arena, *words, word);
    }
    const char *command = string_at(entry, "command");
    return words->count || (command && firth_split_words(arena, command, words));
}

static firth_status fail_entry(const char *path, size_t index, const char *fault,
                               firth_error *error) {
    return firth_fail(error, firth_in_file(path), FIRTH_BAD_INPUT,
                      "entry %zu %s; `--compile-commands none` goes without this file", index + 1,
                      fault);
}

static firth_status look_in(firth_arena *arena, const char *path, const char *source,
                            recorded *found, firth_error *error) {
    firth_text text;
    FIRTH_TRY(firth_read_file(arena, path, &text, error));
    size_t mark = strncmp(firth_string(&text), "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    json_error_t fault;
    json_t *entries = json_loadb(firth_string(&text) + mark, text.length - mark, 0, &fault);
    firth_defer(arena, release_json, entries);
    firth_location where = {path, entries ? 0 : fault.line, entries ? 0 : fault.column, NULL};
    if (!json_is_array(entries))
        return firth_fail(
            error, where, FIRTH_BAD_INPUT, "%s; `--compile-commands none` goes without this file",
            entries ? "expected a list of commands" : firth_printable(arena, fault.text));
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        const char *folder = string_at(entry, "directory"), *file = string_at(entry, "file");
        if (!folder || !file)
            return fail_entry(path, i, "needs a \"directory\" and a \"file\"", error);
        folder = firth_path_from(arena, firth_folder_of(arena, path), folder);
        if (!firth_is_same_file(firth_path_from(arena, folder, file), source)) continue;
        *found = (recorded){.database = path, .folder = folder};
        return read_words(arena, entry, &found->words)
                   ? FIRTH_OK
                   : fail_entry(path, i,
                                "needs a whole \"command\", or \"arguments\" that are strings",
                                error);
    }
    return FIRTH_OK;
}

static void add_places(firth_arena *arena, const char *folder, firth_strings *paths) {
    const char *beside = firth_path_from(arena, folder, file_name);
    const char *build = firth_path_from(arena, folder, firth_format(arena, "build/%s", file_name));
    if (firth_file_exists(beside)) FIRTH_PUSH(arena, *paths, beside);
    if (firth_file_exists(build)) FIRTH_PUSH(arena, *paths, build);
}

/* Beside the source and above it, and last in the working folder, for builds outside the tree. */
static firth_strings list_databases(firth_arena *arena, const char *source) {
    firth_strings paths = {0};
    char resolved[PATH_MAX];
    const char *folder = realpath(firth_folder_of(arena, source), resolved) ? resolved : "/";
    for (; strcmp(folder, "/") != 0; folder = firth_folder_of(arena, folder))
        add_places(arena, folder, &paths);
    add_places(arena, ".", &paths);
    return paths;
}

static firth_status find_entry(const firth_request *request, const char *source, recorded *found,
                               firth_error *error) {
    firth_arena *arena = request->job.arena;
    const char *named = request->compile_commands;
    *found = (recorded){0};
    if (!named) {
        firth_strings paths = list_databases(arena, source);
        for (int i = 0; i < paths.count && !found->folder; i++)
            FIRTH_TRY(look_in(arena, paths.items[i], source, found, error));
        return FIRTH_OK;
    }
    if (firth_is_folder(named)) named = firth_path_from(arena, named, file_name);
    FIRTH_TRY(look_in(arena, named, source, found, error));
    if (found->folder) return FIRTH_OK;
    return firth_fail(error, firth_in_file(named), FIRTH_BAD_INPUT, "there is no entry for %s",
                      source);
}

/* Taking its flags */

/* The sources are one unit, so they must agree on whatever the request does not settle. */
static firth_status add_defines(firth_arena *arena, firth_strings *all, firth_strings own,
                                firth_strings settled, const char *source, firth_error *error) {
    FIRTH_EACH (define, own) {
        bool is_new = true;
        FIRTH_EACH (given, settled)
            is_new &= !firth_is_same_macro(*given, *define);
        for (int i = 0; is_new && i < all->count; i++) {
            is_new = !firth_is_same_macro(all->items[i], *define);
            if (!is_new && strcmp(all->items[i], *define) != 0)
                return firth_fail(
                    error, firth_in_file(source), FIRTH_BAD_INPUT,
                    "%s has -D%s for it, and -D%s for an earlier source; the sources are "
                    "read as one unit, so choose with -D",
                    file_name, *define, all->items[i]);
        }
        if (is_new) FIRTH_PUSH(arena, *all, *define);
    }
    return FIRTH_OK;
}

static void add_once(firth_arena *arena, firth_strings *list, const char *word) {
    if (!firth_has_string(*list, word)) FIRTH_PUSH(arena, *list, word);
}

static void add_headers(const firth_cc_line *line, const char *folder, firth_c_sources *sources) {
    static const char *const searches[] = {"-iquote", "-isystem", "-idirafter"};
    firth_arena *arena = line->arena;
    FIRTH_EACH (argument, line->arguments) {
        const char *value = firth_cc_value(argument, "-I");
        if (value && *value)
            add_once(arena, &sources->includes, firth_path_from(arena, folder, value));
        for (int i = 0; i < FIRTH_COUNT(searches); i++)
            if ((value = firth_cc_value(argument, searches[i])) && *value)
                add_once(arena, &sources->searches,
                         firth_format(arena, "%s%s", searches[i],
                                      firth_path_from(arena, folder, value)));
        if (strcmp(argument->text, "-include") != 0 || !argument->value) continue;
        char resolved[PATH_MAX];
        bool is_there = realpath(firth_path_from(arena, folder, argument->value), resolved);
        add_once(arena, &sources->forced,
                 is_there ? firth_copy_string(arena, resolved) : argument->value);
    }
}

static int count_settings(const firth_options *options) {
    const firth_c_sources *s = &options->sources;
    return s->includes.count + s->defines.count + s->searches.count + s->forced.count +
           (s->standard != NULL) + options->exact;
}

static firth_status follow(firth_request *request, const char *source, const recorded *entry,
                           firth_strings settled, firth_error *error) {
    firth_arena *arena = request->job.arena;
    firth_options *options = &request->job.options;
    firth_cc_line line = firth_read_cc_line(arena, entry->folder, entry->words);
    int before = count_settings(options);
    add_headers(&line, entry->folder, &options->sources);
    FIRTH_TRY(add_defines(arena, &options->sources.defines, firth_cc_defines(&line), settled,
                          source, error));
    /* Firth's own code needs C11, so only a later standard is followed. */
    const char *standard = firth_named_standard(&line);
    if (standard && firth_matches(standard, "*2[3x]")) options->sources.standard = "gnu2x";
    if (firth_forbids_contraction(&line) && !options->allows_tf32)
        options->exact = request->strictness.is_exact = true;

    if (count_settings(options) > before)
        fprintf(stderr, "%s: note: its flags come from %s\n", source, entry->database);
    const char *obstacle = firth_object_to_meaning(&line);
    if (obstacle)
        fprintf(stderr, "%s: warning: in %s, %s, and is not followed here\n", source,
                entry->database, obstacle);
    return FIRTH_OK;
}

firth_status firth_follow_compile_commands(firth_request *request, firth_error *error) {
    if (request->compile_commands && strcmp(request->compile_commands, "none") == 0)
        return FIRTH_OK;
    firth_strings settled = {0};
    firth_add_all(request->job.arena, &settled, request->job.options.sources.defines);
    FIRTH_EACH (source, request->sources) {
        if (strcmp(firth_extension(*source), ".c") != 0 || !firth_file_exists(*source)) continue;
        recorded entry;
        FIRTH_TRY(find_entry(request, *source, &entry, error));
        if (entry.folder) FIRTH_TRY(follow(request, *source, &entry, settled, error));
    }
    return FIRTH_OK;
}
