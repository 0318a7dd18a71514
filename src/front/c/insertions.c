/* Text that goes among the user's: it must not shift their lines, nor meet their macros. */
#include "front/c/syntax.h"

#include <string.h>

void firth_c_print_line(firth_text *out, firth_location location) {
    if (out->length && out->bytes[out->length - 1] != '\n') firth_print(out, "\n");
    firth_print(out, "#line %d \"", location.line);
    for (const unsigned char *c = (const unsigned char *)location.file; *c; c++)
        if (*c == '"' || *c == '\\' || *c == '?')
            firth_print(out, "\\%c", *c);
        else if (*c == '\n')
            firth_print(out, "\\n");
        else if (*c == '\r')
            firth_print(out, "\\r");
        else
            firth_print(out, "%c", *c);
    firth_print(out, "\"\n");
}

static bool is_macro(const firth_c_unit *unit, const char *name, int position) {
    const c_macro *macro = firth_c_map_find(&unit->macros, name);
    while (macro && macro->position > position)
        macro = macro->earlier;
    return macro && macro->text.file && !macro->has_parameters;
}

void firth_c_print_shielded(firth_text *out, const firth_c_unit *unit, int position,
                            const char *code) {
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
    firth_text restore = {.arena = firth_child_arena(unit->arena)};
    for (const char *word = code; *(word += strcspn(word, letters));
         word += strspn(word, letters)) {
        const char *name = firth_format(restore.arena, "%.*s", (int)strspn(word, letters), word);
        if (!is_macro(unit, name, position)) continue;
        const char *pop = firth_format(restore.arena, "#pragma pop_macro(\"%s\")\n", name);
        if (strstr(firth_string(&restore), pop)) continue;
        firth_print(out, "#pragma push_macro(\"%s\")\n#undef %s\n", name, name);
        firth_print(&restore, "%s", pop);
    }
    firth_print(out, "%s%s", code, firth_string(&restore));
    firth_release(restore.arena);
}
