/* How types, constants and variables are spelled. */
#include "emit/printer.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NAME = 40 };

static void name_source_line(firth_printer *p) {
    firth_location place = p->place.line && p->place.file ? p->place : p->plan->origin;
    firth_print(p->out, "#line %d %s\n", place.line, firth_c_string(p->code->arena, place.file));
}

void firth_line(firth_printer *p, const char *format, ...) {
    if (p->plan->origin.line) name_source_line(p);
    firth_print(p->out, "%*s", 4 * p->indent, "");
    va_list arguments;
    va_start(arguments, format);
    firth_vprint(p->out, format, arguments);
    va_end(arguments);
    firth_append(p->out, "\n", 1);
}

const char *firth_c_type(firth_arena *arena, firth_type type, int lanes) {
    static const char *const scalars[FIRTH_TYPE_COUNT] = {
        [FIRTH_VOID] = "void",
        [FIRTH_BOOL] = "_Bool",
        [FIRTH_I8] = "signed char",
        [FIRTH_I16] = "short",
        [FIRTH_I32] = "int",
        [FIRTH_I64] = "firth_index",
        [FIRTH_U8] = "unsigned char",
        [FIRTH_U16] = "unsigned short",
        [FIRTH_U32] = "unsigned",
        [FIRTH_U64] = "unsigned long long",
        [FIRTH_F32] = "float",
        [FIRTH_F64] = "double",
        [FIRTH_LONG_DOUBLE] = "long double",
    };
    return lanes ? firth_format(arena, "firth_%sx%d", firth_type_name(type), lanes) : scalars[type];
}

/* Both of a GPU's dialects have a long of 64 bits, and OpenCL has neither a longer one nor arrays
 * of bool. */
const char *firth_dialect_type(const firth_printer *p, firth_type type, int lanes) {
    if (p->dialect != FIRTH_TARGET_CPU && type == FIRTH_U64) return "unsigned long";
    if (p->dialect != FIRTH_TARGET_CPU && type == FIRTH_BOOL) return "unsigned char";
    return firth_c_type(p->code->arena, type, lanes);
}

static bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_reserved(const char *name) {
    static const char words[] =
        " asm auto bool break case char const continue default do double else enum extern false"
        " float for goto i386 if inline int linux long register restrict return short signed sizeof"
        " static struct switch true typedef typeof union unix unsigned void volatile while ";
    char padded[LONGEST_NAME + 3];
    snprintf(padded, sizeof padded, " %s ", name);
    return strstr(words, padded) || strncmp(name, "firth", 5) == 0 ||
           strncmp(name, "FIRTH", 5) == 0;
}

/* Keeps letters and digits. A numbered suffix is kept for telling equal names apart. */
static const char *base_name(firth_arena *arena, const char *wish) {
    char name[LONGEST_NAME + 1] = "";
    int length = 0;
    for (bool has_gap = false; *wish && length < LONGEST_NAME - 1; wish++) {
        if (!is_letter(*wish) && !is_digit(*wish)) {
            has_gap = length > 0;
            continue;
        }
        if (has_gap && is_letter(*wish)) name[length++] = '_';
        name[length++] = *wish;
        has_gap = false;
    }
    return firth_format(arena, "%s%s", is_letter(name[0]) && !is_reserved(name) ? "" : "v", name);
}

void firth_begin_function(firth_printer *p, const firth_function *f) {
    p->function = f;
    p->names = p->uses = p->temporaries = (firth_map){.arena = p->code->arena};
    p->bases = (firth_dictionary){.arena = p->code->arena};
}

firth_printer firth_start_printer(firth_text *out, firth_code *c, const char *prefix, int indent) {
    firth_printer p = {out, c, firth_start_plan(c), prefix, .indent = indent};
    firth_begin_function(&p, FIRTH_NEW(c->arena, firth_function));
    return p;
}

const char *firth_fresh_name(firth_printer *p, const char *wish) {
    firth_arena *arena = p->code->arena;
    const char *base = base_name(arena, wish);
    const char *known = firth_look_up(&p->bases, base);
    if (known)
        base = known;
    else
        firth_enter_word(&p->bases, base, base);
    firth_add_tally(&p->uses, base, 1);
    int count = firth_tally(&p->uses, base);
    const char *name = count == 1 ? base : firth_format(arena, "%s_%d", base, count);
    /* C++, OpenCL and nvcc's headers take too many words to list, but none that ends so. */
    return p->plan->gpu ? firth_format(arena, "%s_", name) : name;
}

const char *firth_name_of(firth_printer *p, const firth_variable *variable) {
    if (variable->role == FIRTH_DATA && !firth_get(&p->plan->in_arena, variable))
        return firth_format(p->code->arena, "%s_table%d", p->prefix, variable->id);
    const char *name = firth_get(&p->names, variable);
    if (!name) {
        name = firth_fresh_name(p, variable->name);
        firth_put(&p->names, variable, name);
    }
    return name;
}

static bool reads_back(const char *digits, firth_type type, long double value) {
    if (type == FIRTH_F32) return strtof(digits, NULL) == (float)value;
    return type == FIRTH_F64 ? strtod(digits, NULL) == (double)value
                             : strtold(digits, NULL) == value;
}

static const char *real_constant(firth_arena *arena, firth_type type, firth_scalar scalar) {
    long double value = firth_convert_scalar(FIRTH_LONG_DOUBLE, type, scalar).long_double;
    const char *suffix = type == FIRTH_F32   ? "f"
                         : type == FIRTH_F64 ? ""
                                             : "l",
               *sign = signbit(value) ? "-" : "";
    if (isnan(value)) return firth_format(arena, "%s__builtin_nan%s(\"\")", sign, suffix);
    if (isinf(value)) return firth_format(arena, "%s__builtin_inf%s()", sign, suffix);
    char digits[64];
    for (int precision = 6; precision <= 40; precision++) {
        snprintf(digits, sizeof digits, "%.*Lg", precision, value);
        if (reads_back(digits, type, value)) break;
    }
    /* The host may have set a locale with a decimal comma. */
    char *comma = strchr(digits, ',');
    if (comma) *comma = '.';
    return firth_format(arena, "%s%s%s", digits, strpbrk(digits, ".e") ? "" : ".0", suffix);
}

const char *firth_c_constant(firth_arena *arena, firth_type type, firth_scalar value) {
    if (firth_is_floating(type)) return real_constant(arena, type, value);
    long long integer = value.integer;
    if (type == FIRTH_U64) return firth_format(arena, "%lluULL", (unsigned long long)integer);
    if (integer == INT64_MIN) return "(-9223372036854775807LL - 1)";
    if (integer == INT32_MIN && type == FIRTH_I32) return "(-2147483647 - 1)";
    bool is_wide = integer > INT32_MAX || integer <= INT32_MIN;
    return firth_format(arena, "%lld%s", integer, type == FIRTH_U32 ? "U" : is_wide ? "LL" : "");
}

const char *firth_c_string(firth_arena *arena, const char *text) {
    firth_text literal = {.arena = arena};
    firth_print(&literal, "\"");
    firth_print_escaped(&literal, text, strlen(text));
    firth_print(&literal, "\"");
    return firth_string(&literal);
}

const char *firth_dialect_constant(const firth_printer *p, const firth_node *constant) {
    firth_arena *arena = p->code->arena;
    const char *text = firth_c_constant(arena, constant->type, constant->constant),
               *wide = strstr(text, "LL");
    if (p->dialect == FIRTH_TARGET_CPU) return text;
    if (strstr(text, "__builtin"))
        return firth_format(arena, "%s(%s)%s", *text == '-' ? "-" : "",
                            firth_c_type(arena, constant->type, 0),
                            strstr(text, "nan") ? "NAN" : "INFINITY");
    return wide ? firth_format(arena, "%.*s%s", (int)(wide - text), text, wide + 1) : text;
}
