/* Follows the names in a region, its helpers and their declarations through the macros. A macro
 * that is a number or a type is compared with its text. For any other, and for code under #if, the
 * macros that chose it must be defined, or not, as they were. */
#include "front/c/guards.h"

#include <ctype.h>
#include <string.h>

enum { MAX_MACRO_TOKENS = 64 };

typedef struct guards {
    const firth_c_unit *unit;
    firth_arena *arena;
    int position; /* of the region */
    c_map seen;
    c_ranges texts;
    firth_text defined, values, uncertain;
} guards;

/* The definition in force at the region, or else the first after it. */
static const c_macro *find_macro(const guards *g, const char *name) {
    const c_macro *macro = firth_c_map_find(&g->unit->macros, name);
    while (macro && macro->earlier && macro->position > g->position)
        macro = macro->earlier;
    return macro;
}

static bool is_certain(const guards *g, const char *name) {
    const c_macro *macro = find_macro(g, name);
    return !firth_c_map_find(&g->unit->undefined_macros, name) &&
           (!macro || macro->position < g->position);
}

static c_steps body_of(const c_macro *macro) {
    const c_file *file = macro->text.file;
    return (c_steps){firth_c_token_at(file, macro->text.begin) + 1,
                     firth_c_token_at(file, macro->text.end) - 1};
}

static bool is_type(const c_macro *macro) {
    c_steps body = body_of(macro);
    for (int i = body.first; i <= body.last; i++)
        if (!firth_c_is_among(firth_c_token_text(macro->text.file, i),
                              "char short int long float double signed unsigned _Bool"))
            return false;
    return body.first <= body.last;
}

static bool is_number(const guards *g, const c_macro *macro, int *budget);

static bool is_operand(const guards *g, const c_token *token, int *budget) {
    if (!token->is_name) return isdigit((unsigned char)token->text[*token->text == '.']);
    return is_certain(g, token->text) && is_number(g, find_macro(g, token->text), budget);
}

/* Is it a whole expression of numbers, and of macros that are? */
static bool is_number(const guards *g, const c_macro *macro, int *budget) {
    if (!macro || !macro->text.file || macro->has_parameters) return false;
    c_steps body = body_of(macro);
    bool wants_operand = true;
    int depth = 0;
    for (int i = body.first; i <= body.last; i++) {
        const c_token *token = &macro->text.file->tokens.items[i];
        const char *text = token->text;
        if (--*budget < 0) return false;
        if (strcmp(text, wants_operand ? "(" : ")") == 0)
            depth += wants_operand ? 1 : -1;
        else if (!wants_operand && firth_c_is_among(text, "+ - * / % << >> | &"))
            wants_operand = true;
        else if (wants_operand && is_operand(g, token, budget))
            wants_operand = false;
        else if (!wants_operand || text[1] || !strchr("+-~", *text))
            return false;
        if (depth < 0) return false;
    }
    return !wants_operand && !depth;
}

static void require_defined(guards *g, const char *name, bool is_defined) {
    if (firth_c_is_new(&g->seen, name, &g->defined))
        firth_print(&g->defined, "%s%sdefined %s", g->defined.length ? " || " : "",
                    is_defined ? "!" : "", name);
}

static void compare(guards *g, const char *name, const c_macro *macro) {
    firth_text body = {.arena = g->arena};
    c_steps tokens = body_of(macro);
    for (int i = tokens.first; i <= tokens.last; i++)
        firth_print(&body, "%s%s", body.length ? " " : "", macro->text.file->tokens.items[i].text);
    const char *test =
        firth_format(g->arena, "        %s(%s, %s) &&\n",
                     is_type(macro) ? "__builtin_types_compatible_p" : "FIRTH_HAS_VALUE", name,
                     firth_string(&body));
    if (!is_certain(g, name)) {
        firth_print(&g->uncertain, "#ifdef %s\n%s#endif\n", name, test);
        return;
    }
    require_defined(g, name, true);
    firth_print(&g->values, "%s", test);
}

static void follow_name(guards *g, const char *name) {
    const c_macro *macro = find_macro(g, name);
    if (!macro || !macro->text.file || !firth_c_is_new(&g->seen, name, &g->values)) return;
    int budget = MAX_MACRO_TOKENS;
    c_range text = macro->text;
    if (is_number(g, macro, &budget) || (!macro->has_parameters && is_type(macro))) {
        compare(g, name, macro);
        for (int i = body_of(macro).first; i <= body_of(macro).last; i++)
            if (text.file->tokens.items[i].is_name) follow_name(g, text.file->tokens.items[i].text);
        return;
    }
    for (macro = firth_c_map_find(&g->unit->macros, name); macro; macro = macro->earlier)
        FIRTH_PUSH(g->arena, g->texts, macro->text);
}

/* Around a definition, the compiler's own macros mostly choose a spelling, and are left alone. */
static void follow_condition(guards *g, const c_file *file, int directive, bool is_inside) {
    bool tests_values = !strstr(file->tokens.items[directive + 1].text, "def");
    for (int i = directive + 2; i < firth_c_directive_end(file, directive); i++) {
        const char *name = file->tokens.items[i].text;
        if (!file->tokens.items[i].is_name || strcmp(name, "defined") == 0 ||
            (!is_inside && *name == '_' && strcmp(name, "_OPENMP") != 0))
            continue;
        const c_macro *macro = find_macro(g, name);
        bool is_builtin =
            *name == '_' && (macro ? !macro->text.file : strncmp(name, "__has_", 6) == 0);
        if (is_builtin && tests_values) require_defined(g, "__clang__", true);
        if (is_certain(g, name) && (macro || !is_builtin)) require_defined(g, name, macro);
        if (tests_values) follow_name(g, name);
    }
}

static void follow_branch(guards *g, c_range text, int branch) {
    const c_branch *all = text.file->branches.items;
    for (; branch; branch = all[branch].parent) {
        bool is_inside = text.file->tokens.items[all[branch].directive].offset >= text.begin;
        if (!firth_c_is_new(&g->seen, &all[branch], is_inside ? g : NULL)) return;
        for (int arm = all[branch].has_code ? branch : 0; arm; arm = all[arm].previous)
            follow_condition(g, text.file, all[arm].directive, is_inside);
    }
}

static void follow_text(guards *g, c_range text) {
    if (!text.file) return;
    int first = firth_c_token_at(text.file, text.begin),
        end = firth_c_token_at(text.file, text.end);
    const c_token *tokens = text.file->tokens.items;
    if (first >= end || !firth_c_is_new(&g->seen, &tokens[first], &tokens[end - 1])) return;
    for (int i = first; i < end; i++) {
        follow_branch(g, text, tokens[i].branch);
        if (tokens[i].is_name && !tokens[i].is_skipped) follow_name(g, tokens[i].text);
    }
}

static void add_all(guards *g, c_ranges texts) {
    FIRTH_EACH (text, texts)
        FIRTH_PUSH(g->arena, g->texts, *text);
}

void firth_c_print_macro_guards(firth_text *out, const firth_c_unit *unit, const c_span *span) {
    firth_arena *arena = firth_child_arena(unit->arena);
    c_range text = {unit->main, span->statements[0]->text.begin,
                    span->statements[span->count - 1]->text.end};
    guards g = {.unit = unit, .arena = arena, .position = text.begin, .seen.arena = arena};
    g.defined.arena = g.values.arena = g.uncertain.arena = arena;
    FIRTH_PUSH(arena, g.texts, text);
    add_all(&g, span->function->declarations);
    add_all(&g, span->lowered->folded);
    for (int i = 0; i < span->lowered->helpers.count; i++) {
        FIRTH_PUSH(arena, g.texts, span->lowered->helpers.items[i]->text);
        add_all(&g, span->lowered->helpers.items[i]->declarations);
    }
    for (int i = 0; i < g.texts.count; i++)
        follow_text(&g, g.texts.items[i]);
    if (g.defined.length) firth_print(out, "#if %s\n        0 &&\n", firth_string(&g.defined));
    if (g.values.length) firth_print(out, "#else\n%s", firth_string(&g.values));
    if (g.defined.length) firth_print(out, "#endif\n");
    firth_print(out, "%s", firth_string(&g.uncertain));
    firth_release(arena);
}
