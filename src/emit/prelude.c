/* Finds the names that generated code takes from the prelude, and prints their definitions:
 *
 *     what any processor can run     firth_apart, firth_max_threads
 *     the section opens              pragmas for the target and for arithmetic
 *     the other definitions          firth_f32x8, firth_load_f32x8
 *     the code, up to its entries
 *     the section closes
 *     the entries
 *
 * A definition is scanned like the code, and printed after what it uses. */
#include "emit/prelude.h"

#include "emit/prelude_template.h"

#include <string.h>

static const char entries_line[] = "/* Entries: these run on any processor. */\n";
static const char name_characters[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

typedef struct prelude {
    firth_arena *arena;
    const firth_cpu *cpu;
    firth_templates templates;
    firth_strings defined;
    firth_text outside, inside;
} prelude;

static void define_names_in(prelude *p, const char *code);

static void define(prelude *p, const char *name) {
    FIRTH_EACH (defined, p->defined)
        if (strcmp(*defined, name) == 0) return;
    firth_definition definition = firth_instantiate(p->arena, p->templates, p->cpu, name);
    if (!definition.text) return;
    FIRTH_PUSH(p->arena, p->defined, name);
    define_names_in(p, definition.text);
    firth_print(definition.is_outside ? &p->outside : &p->inside, "%s\n", definition.text);
}

static void define_names_in(prelude *p, const char *code) {
    while (*code) {
        size_t length = strspn(code, name_characters);
        if (strncmp(code, "firth_", 6) == 0 || strncmp(code, "FIRTH_", 6) == 0)
            define(p, firth_format(p->arena, "%.*s", (int)length, code));
        code += length ? length : 1;
    }
}

static void print_part(const prelude *p, firth_text *out, const char *name) {
    const char *text = firth_instantiate(p->arena, p->templates, p->cpu, name).text;
    if (text) firth_print(out, "%s", text);
}

/* Where the entries start; the end of the code if it has none. */
static const char *find_entries(const char *code) {
    for (const char *at = strstr(code, entries_line); at; at = strstr(at + 1, entries_line))
        if (at == code || at[-1] == '\n') return at;
    return code + strlen(code);
}

static prelude gather(firth_arena *scratch, const firth_cpu *cpu, const char *code) {
    prelude p = {.arena = scratch,
                 .cpu = cpu,
                 .templates = firth_read_templates(scratch),
                 .outside = {.arena = scratch},
                 .inside = {.arena = scratch}};
    define_names_in(&p, code);
    return p;
}

void firth_print_with_definitions(firth_text *out, const firth_cpu *cpu, const char *code) {
    firth_arena *scratch = firth_child_arena(out->arena);
    prelude p = gather(scratch, cpu, code);
    firth_print(out, "%s%s", firth_string(&p.outside), code);
    firth_release(scratch);
}

void firth_print_set_apart(firth_text *out, const char *code, const char *name) {
    static const char mark[] = "firth_";
    for (const char *start = code, *found; (found = strstr(code, mark));
         code = found + strlen(mark)) {
        bool is_inside = found > start && strchr(name_characters, found[-1]);
        firth_append(out, code, (size_t)(found - code) + strlen(mark));
        if (!is_inside) firth_print(out, "%s_", name);
    }
    firth_print(out, "%s", code);
}

void firth_print_with_prelude(firth_text *out, const firth_cpu *cpu, const char *code) {
    firth_arena *scratch = firth_child_arena(out->arena);
    prelude p = gather(scratch, cpu, code);
    const char *entries = find_entries(code);

    firth_print(out, "%s", firth_string(&p.outside));
    print_part(&p, out, "open");
    print_part(&p, out, "open_target");
    firth_print(out, "\n%s", firth_string(&p.inside));
    firth_append(out, code, (size_t)(entries - code));
    if (entries > code && entries[-1] != '\n') firth_print(out, "\n");
    print_part(&p, out, "close_target");
    print_part(&p, out, "close");
    firth_print(out, "\n%s", entries);
    firth_release(scratch);
}
