#include "cli/cc/dependencies.h"

#include "base/draft.h"
#include "base/file.h"

#include <string.h>

/* NULL if the line asks for none. */
static const char *find_rules(const firth_cc_line *line, const char *output) {
    const char *path = NULL;
    if (firth_has_cc_flag(line, "-MD -MMD"))
        path = firth_format(line->arena, "%.*s.d",
                            (int)(strlen(output) - strlen(firth_extension(output))), output);
    static const char *const flags[] = {"-MF", "-Wp,-MD,", "-Wp,-MMD,"};
    for (int i = 0; i < FIRTH_COUNT(flags); i++)
        FIRTH_EACH (argument, line->arguments)
            if (firth_cc_value(argument, flags[i])) path = firth_cc_value(argument, flags[i]);
    return path;
}

static const char *quote_for_make(firth_arena *arena, const char *path) {
    firth_text text = {.arena = arena};
    for (; *path; path++)
        firth_print(&text, "%s%c", *path == '$' ? "$" : strchr(" \t#", *path) ? "\\" : "", *path);
    return firth_string(&text);
}

static const char *end_of_first_rule(const char *rules) {
    const char *at = rules;
    while (*at && *at != '\n')
        at += *at == '\\' && at[1] ? 2 : 1;
    return at;
}

firth_status firth_add_prerequisite(const firth_cc_line *line, const char *output,
                                    const char *prerequisite, firth_error *error) {
    firth_arena *arena = line->arena;
    const char *path = find_rules(line, output);
    if (!path || !firth_file_exists(path) || firth_is_special_file(path) ||
        strchr(prerequisite, '\n'))
        return FIRTH_OK;
    firth_text old, rules = {.arena = arena};
    FIRTH_TRY(firth_read_file(arena, path, &old, error));
    const char *name = quote_for_make(arena, prerequisite), *start = firth_string(&old),
               *end = end_of_first_rule(start);
    firth_print(&rules, "%.*s \\\n %s%s", (int)(end - start), start, name, end);
    if (firth_has_cc_flag(line, "-MP")) firth_print(&rules, "%s:\n", name);
    return firth_write_file(arena, path, 1, &(firth_bytes){rules.bytes, rules.length}, error);
}
