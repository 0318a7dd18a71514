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

#include "base/dictionary.h"
#include "emit/prelude_template.h"

#include <string.h>

static const char name_characters[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

typedef struct prelude {
    firth_arena *arena;
    const firth_cpu *cpu;
    firth_templates templates;
    const char *earlier;           /* text of the same file, or "" */
    firth_dictionary seen, shared; /* names; the second, those that the earlier text defines */
    firth_text outside, inside;
} prelude;

static void define_names_in(prelude *p, const char *code);

static void define(prelude *p, firth_bytes word) {
    if (firth_look_up_bytes(&p->seen, word)) return;
    const char *name = firth_format(p->arena, "%.*s", (int)word.length, word.start);
    firth_enter_word(&p->seen, name, name);
    firth_definition definition = firth_instantiate(p->arena, p->templates, p->cpu, name);
    if (!definition.text) return;
    if (definition.is_outside && strstr(p->earlier, definition.text)) {
        firth_enter_word(&p->shared, name, name);
        return;
    }
    define_names_in(p, definition.text);
    firth_print(definition.is_outside ? &p->outside : &p->inside, "%s\n", definition.text);
}

static void define_names_in(prelude *p, const char *code) {
    while (*code) {
        size_t length = strspn(code, name_characters);
        if (strncmp(code, "firth_", 6) == 0 || strncmp(code, "FIRTH_", 6) == 0)
            define(p, (firth_bytes){code, length});
        code += length ? length : 1;
    }
}

static void print_part(const prelude *p, firth_text *out, const char *name) {
    const char *text = firth_instantiate(p->arena, p->templates, p->cpu, name).text;
    if (text) firth_print(out, "%s", text);
}

/* Where the entries start; the end of the code if it has none. */
static const char *find_entries(const char *code) {
    for (const char *at = strstr(code, FIRTH_ENTRIES_LINE); at;
         at = strstr(at + 1, FIRTH_ENTRIES_LINE))
        if (at == code || at[-1] == '\n') return at;
    return code + strlen(code);
}

static prelude start(firth_arena *scratch, const firth_cpu *cpu, const char *earlier) {
    return (prelude){.arena = scratch,
                     .cpu = cpu,
                     .templates = firth_read_templates(scratch),
                     .earlier = earlier,
                     .seen = {.arena = scratch},
                     .shared = {.arena = scratch},
                     .outside = {.arena = scratch},
                     .inside = {.arena = scratch}};
}

static void print_whole(prelude *p, firth_text *out, const char *code) {
    define_names_in(p, code);
    const char *entries = find_entries(code);

    firth_print(out, "%s", firth_string(&p->outside));
    print_part(p, out, "open");
    print_part(p, out, "open_target");
    firth_print(out, "\n%s", firth_string(&p->inside));
    firth_append(out, code, (size_t)(entries - code));
    if (entries > code && entries[-1] != '\n') firth_print(out, "\n");
    print_part(p, out, "close_target");
    print_part(p, out, "close");
    firth_print(out, "\n%s", entries);
}

void firth_print_with_prelude(firth_text *out, const firth_cpu *cpu, const char *code) {
    firth_arena *scratch = firth_child_arena(out->arena);
    prelude p = start(scratch, cpu, "");
    print_whole(&p, out, code);
    firth_release(scratch);
}

static void print_renamed(firth_text *out, const char *code, const char *name,
                          const firth_dictionary *kept) {
    static const char mark[] = "firth_";
    for (const char *first = code, *found; (found = strstr(code, mark));
         code = found + strlen(mark)) {
        bool is_inside = found > first && strchr(name_characters, found[-1]);
        firth_append(out, code, (size_t)(found - code) + strlen(mark));
        bool is_runtime = strncmp(found, "firth_gpu", strlen("firth_gpu")) == 0;
        firth_bytes word = {found, strspn(found, name_characters)};
        if (!is_inside && !is_runtime && !firth_look_up_bytes(kept, word))
            firth_print(out, "%s_", name);
    }
    firth_print(out, "%s", code);
}

void firth_print_set_apart(firth_text *out, const char *code, const char *name) {
    print_renamed(out, code, name, &(firth_dictionary){0});
}

void firth_print_sequel(firth_text *out, const firth_cpu *cpu, const char *code, const char *name,
                        const char *earlier) {
    firth_arena *scratch = firth_child_arena(out->arena);
    prelude p = start(scratch, cpu, earlier);
    firth_text whole = {.arena = scratch};
    print_whole(&p, &whole, code);
    print_renamed(out, firth_string(&whole), name, &p.shared);
    firth_release(scratch);
}

void firth_print_carried(firth_text *out, const char *const *lines) {
    for (; *lines; lines++)
        if (strncmp(*lines, "#include", strlen("#include")) != 0) firth_print(out, "%s\n", *lines);
}
