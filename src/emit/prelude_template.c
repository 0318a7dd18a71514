#include "emit/prelude_template.h"

#include "base/type.h"

#include <assert.h>
#include <string.h>

/* The lines of emit/prelude, made by cmake/core.cmake. Ends with NULL. */
extern const char *const firth_prelude_lines[];

enum { MAX_LANES = 64, LINE_WIDTH = 100 };

static const char heading_mark[] = "//: ";

static const char *const c_types[FIRTH_TYPE_COUNT] = {
    [FIRTH_I8] = "signed char", [FIRTH_U8] = "unsigned char",
    [FIRTH_I16] = "short",      [FIRTH_U16] = "unsigned short",
    [FIRTH_I32] = "int",        [FIRTH_U32] = "unsigned",
    [FIRTH_I64] = "long long",  [FIRTH_U64] = "unsigned long long",
    [FIRTH_F32] = "float",      [FIRTH_F64] = "double",
};

/* A name taken apart: firth_load_f32x8 is the operation "load" on eight lanes of f32. */
typedef struct instance {
    firth_arena *arena;
    const firth_cpu *cpu;
    const char *pattern, *operation, *argument;
    firth_type type; /* void for a name without a suffix */
    int lanes, element_bytes;
} instance;

static firth_strings split(firth_arena *arena, const char *text, size_t length, char separator) {
    firth_strings parts = {0};
    size_t start = 0;
    for (size_t i = 0; i <= length; i++) {
        if (i < length && text[i] != separator) continue;
        FIRTH_PUSH(arena, parts, firth_format(arena, "%.*s", (int)(i - start), text + start));
        start = i + 1;
    }
    return parts;
}

static bool is_heading(const char *line) {
    return strncmp(line, heading_mark, strlen(heading_mark)) == 0;
}

/* The heading is "NAME[=ARGUMENT]... [: CONDITION...]". */
static void read_heading(firth_arena *arena, const char *heading, const char *body,
                         firth_templates *templates) {
    const char *colon = strstr(heading, " : ");
    firth_strings conditions = {0};
    if (colon) conditions = split(arena, colon + 3, strlen(colon + 3), ' ');
    size_t length = colon ? (size_t)(colon - heading) : strlen(heading);
    firth_strings names = split(arena, heading, length, ' ');
    FIRTH_EACH (name, names) {
        int end = (int)strcspn(*name, "=");
        const char *argument = (*name)[end] ? *name + end + 1 : "";
        const char *pattern = firth_format(arena, "%.*s", end, *name);
        FIRTH_PUSH(arena, *templates, (firth_template){pattern, argument, conditions, body});
    }
}

/* A body runs from the end of its headings to the next empty line. */
static const char *read_body(firth_arena *arena, const char *const *line) {
    firth_text body = {.arena = arena};
    for (; *line && **line; line++)
        if (!is_heading(*line)) firth_print(&body, "%s\n", *line);
    return firth_string(&body);
}

firth_templates firth_read_templates(firth_arena *arena) {
    firth_templates templates = {0};
    for (const char *const *line = firth_prelude_lines; *line; line++)
        if (is_heading(*line))
            read_heading(arena, *line + strlen(heading_mark), read_body(arena, line), &templates);
    return templates;
}

static const char *suffix_of(firth_arena *arena, firth_type type, int lanes) {
    const char *name = firth_type_name(type);
    return lanes == 1 ? name : firth_format(arena, "%sx%d", name, lanes);
}

static bool read_suffix(instance *it, const char *suffix) {
    for (firth_type type = FIRTH_I8; type <= FIRTH_F64; type++) {
        const char *name = firth_type_name(type);
        if (strncmp(suffix, name, strlen(name)) != 0) continue;
        for (int lanes = 1; lanes <= MAX_LANES; lanes *= 2) {
            if (strcmp(suffix, suffix_of(it->arena, type, lanes)) != 0) continue;
            it->type = type;
            it->lanes = lanes;
            it->element_bytes = firth_type_size(type);
            return true;
        }
    }
    return false;
}

static instance read_name(firth_arena *arena, const firth_cpu *cpu, const char *name) {
    instance it = {.arena = arena, .cpu = cpu, .pattern = name, .operation = ""};
    const char *first = strchr(name, '_'), *last = strrchr(name, '_');
    if (!last || !read_suffix(&it, last + 1)) return it;
    it.pattern = firth_format(arena, "%.*s_*", (int)(last - name), name);
    if (first < last)
        it.operation = firth_format(arena, "%.*s", (int)(last - first - 1), first + 1);
    return it;
}

static bool has_trait(const instance *it, const char *trait) {
    const char *cpu = it->cpu->name;
    const struct {
        const char *name;
        bool holds;
    } traits[] = {
        {"outside", true},
        {"scalar", it->lanes == 1},
        {"vector", it->lanes > 1},
        {"signed", firth_is_signed(it->type)},
        {"unsigned", firth_is_unsigned(it->type)},
        {"integer", firth_is_integer(it->type)},
        {"real", firth_is_floating(it->type)},
        {"x86", strcmp(cpu, "avx2") == 0 || strcmp(cpu, "avx512") == 0},
        {cpu, true},
        {"bare", it->cpu->is_bare},
        {firth_type_name(it->type), true},
        {firth_format(it->arena, "%dbit", 8 * it->element_bytes), true},
        {firth_format(it->arena, "%dB", it->lanes * it->element_bytes),
         it->lanes > 1 && it->lanes * it->element_bytes <= it->cpu->vector_bytes},
    };
    for (int i = 0; i < FIRTH_COUNT(traits); i++)
        if (strcmp(trait, traits[i].name) == 0) return traits[i].holds;
    return false;
}

static bool fits(const instance *it, firth_template template) {
    if (strcmp(template.pattern, it->pattern) != 0) return false;
    FIRTH_EACH (condition, template.conditions) {
        firth_strings traits = split(it->arena, *condition, strlen(*condition), ',');
        bool holds = false;
        FIRTH_EACH (trait, traits)
            holds = holds || has_trait(it, *trait);
        if (!holds) return false;
    }
    return true;
}

/* The C type with the instance's lanes and elements of `type`. */
static const char *type_like(const instance *it, firth_type type) {
    if (it->lanes == 1) return c_types[type];
    return firth_format(it->arena, "firth_%s", suffix_of(it->arena, type, it->lanes));
}

static const char *variable(const instance *it, char letter) {
    firth_arena *arena = it->arena;
    int size = it->element_bytes, bytes = size * it->lanes;
    switch (letter) {
    case 'A': return it->argument;
    case 'O': return it->operation;
    case 'T': return firth_type_name(it->type);
    case 'S': return suffix_of(arena, it->type, it->lanes);
    case 'I': return suffix_of(arena, firth_signed_type(size), it->lanes);
    case 'E': return c_types[it->type];
    case 'V': return type_like(it, it->type);
    case 'M': return type_like(it, firth_signed_type(size));
    case 'U': return type_like(it, firth_unsigned_type(size));
    case 'R': return type_like(it, size == 4 ? FIRTH_F32 : FIRTH_F64);
    case 'N': return firth_format(arena, "%d", it->lanes);
    case 'B': return firth_format(arena, "%d", bytes);
    case 'X': return bytes == 16 ? "" : firth_format(arena, "%d", 8 * bytes);
    default:
        assert(letter == 'L');
        return firth_format(arena, "%d%c", it->lanes, "bhsd"[__builtin_ctz((unsigned)size)]);
    }
}

/* Of the choices in "a|b|c|d" the last is for 64 bits, the one before for 32, and so on. */
static const char *choose_by_size(const instance *it, const char *text, size_t length) {
    firth_strings choices = split(it->arena, text, length, '|');
    int choice = choices.count - 1 - (3 - __builtin_ctz((unsigned)it->element_bytes));
    assert(choice >= 0);
    return choices.items[choice];
}

static size_t column_of(const firth_text *text) {
    size_t column = 0;
    while (column < text->length && text->bytes[text->length - 1 - column] != '\n')
        column++;
    return column;
}

/* Prints `item` once for each lane, with the lane's number in place of '#'. */
static void print_lanes(firth_text *out, const char *item, int lanes) {
    for (int lane = 0; lane < lanes; lane++) {
        bool is_full = column_of(out) + strlen(item) + 8 > LINE_WIDTH;
        if (lane > 0) firth_print(out, is_full ? ",\n        " : ", ");
        for (const char *c = item; *c; c++)
            if (*c == '#')
                firth_print(out, "%d", lane);
            else
                firth_append(out, c, 1);
    }
}

static const char *closing_bracket(const char *open) {
    int depth = 0;
    for (const char *c = open;; c++) {
        assert(*c);
        depth += (*c == '[') - (*c == ']');
        if (depth == 0) return c;
    }
}

static const char *expand(const instance *it, const char *text) {
    firth_text out = {.arena = it->arena};
    for (const char *c = text; *c; c++) {
        if (*c != '$') {
            firth_append(&out, c, 1);
        } else if (c[1] == '<') {
            size_t length = strcspn(c + 2, ">");
            firth_print(&out, "%s", choose_by_size(it, c + 2, length));
            c += length + 2;
        } else if (c[1] == '[') {
            const char *end = closing_bracket(c + 1);
            const char *item = firth_format(it->arena, "%.*s", (int)(end - c - 2), c + 2);
            print_lanes(&out, expand(it, item), it->lanes);
            c = end;
        } else {
            firth_print(&out, "%s", variable(it, *++c));
        }
    }
    return firth_string(&out);
}

firth_definition firth_instantiate(firth_arena *arena, firth_templates templates,
                                   const firth_cpu *cpu, const char *name) {
    instance it = read_name(arena, cpu, name);
    FIRTH_EACH (template, templates) {
        if (!fits(&it, *template)) continue;
        it.argument = template->argument;
        firth_definition definition = {.text = expand(&it, template->body)};
        FIRTH_EACH (condition, template->conditions)
            if (strcmp(*condition, "outside") == 0) definition.is_outside = true;
        return definition;
    }
    return (firth_definition){0};
}
