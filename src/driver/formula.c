#include "driver/formula.h"

#include "ir/expression.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { DEEPEST = 64 };

const char *firth_plain_path(firth_arena *arena, const char *path) {
    firth_text plain = {.arena = arena};
    for (const char *at = path; *at; at++) {
        if (at[0] == '-' && at[1] == '>')
            firth_append(&plain, ".", 1), at++;
        else if (!strchr("[](*) ", *at))
            firth_append(&plain, at, 1);
    }
    return firth_string(&plain);
}

static int path_length(const char *text) {
    int length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] == '.' ||
           strncmp(text + length, "->", 2) == 0)
        length += text[length] == '-' ? 2 : 1;
    return length;
}

static const char *take_path(firth_arena *arena, const char **text) {
    int length = path_length(*text);
    *text += length;
    return firth_plain_path(arena, firth_format(arena, "%.*s", length, *text - length));
}

firth_strings firth_names_in_formula(firth_arena *arena, const char *text) {
    firth_strings names = {0};
    while (*text) {
        if (path_length(text))
            FIRTH_PUSH(arena, names, take_path(arena, &text));
        else
            text++;
    }
    return names;
}

/* Reading */

typedef struct parser {
    firth_code *code;
    const char *next, *unknown;
    firth_formula_scope scope;
    int depth;
} parser;

static char take_any(parser *p, const char *symbols) {
    p->next += strspn(p->next, " \t");
    if (!*p->next || !strchr(symbols, *p->next)) return 0;
    return *p->next++;
}

static firth_node *parse_sum(parser *p);

static firth_node *parse_up_to(parser *p, const char *closer) {
    firth_node *inner = ++p->depth < DEEPEST ? parse_sum(p) : NULL;
    p->depth--;
    return take_any(p, closer) ? inner : NULL;
}

static firth_node *parse_leaf(parser *p) {
    if (isdigit((unsigned char)*p->next)) {
        char *end;
        long long number = strtoll(p->next, &end, 10);
        p->next = end;
        return number < INT64_MAX ? firth_index(p->code, number) : NULL;
    }
    if (!path_length(p->next)) return NULL;
    const char *name = take_path(p->code->arena, &p->next);
    bool is_element = take_any(p, "[");
    firth_node *position = is_element ? parse_up_to(p, "]") : NULL;
    if (is_element && !position) return NULL;
    firth_node *value = p->scope.find ? p->scope.find(p->scope.data, name, position) : NULL;
    if (!value) p->unknown = name;
    return value;
}

static firth_node *parse_factor(parser *p) {
    return take_any(p, "(") ? parse_up_to(p, ")") : parse_leaf(p);
}

static firth_node *parse_product(parser *p) {
    firth_node *product = parse_factor(p);
    for (char symbol; product && (symbol = take_any(p, "*/%"));) {
        firth_node *factor = parse_factor(p);
        if (!factor) return NULL;
        product = (symbol == '*'   ? firth_times
                   : symbol == '/' ? firth_divide_down
                                   : firth_modulo)(p->code, product, factor);
    }
    return product;
}

static firth_node *parse_sum(parser *p) {
    firth_node *sum = parse_product(p);
    for (char symbol; sum && (symbol = take_any(p, "+-"));) {
        firth_node *term = parse_product(p);
        sum = term ? (symbol == '+' ? firth_plus : firth_minus)(p->code, sum, term) : NULL;
    }
    return sum;
}

firth_status firth_parse_formula(firth_code *c, const char *text, firth_formula_scope scope,
                                 firth_node **formula, firth_error *error) {
    parser p = {c, text, NULL, scope, 0};
    firth_strings names = scope.names;
    *formula = parse_sum(&p);
    if (p.unknown)
        return firth_fail(error, scope.location, FIRTH_BAD_INPUT,
                          "`%s` in the extent `%s` is no integer that the function is given and "
                          "leaves unchanged; those are: %s",
                          p.unknown, text, names.count ? firth_join(c->arena, names) : "none");
    if (*formula && !*p.next) return FIRTH_OK;
    return firth_fail(error, scope.location, FIRTH_BAD_INPUT,
                      "the extent `%s` must be made of integers, names, + - * / %% and brackets",
                      text);
}

/* Writing */

static const char *symbol_of(const firth_node *node) {
    static const char *const symbols[FIRTH_OP_COUNT] = {
        [FIRTH_ADD] = "+",         [FIRTH_SUBTRACT] = "-",     [FIRTH_MULTIPLY] = "*",
        [FIRTH_DIVIDE] = "/",      [FIRTH_REMAINDER] = "%",    [FIRTH_FLOOR_DIVIDE] = "/",
        [FIRTH_AND] = "&",         [FIRTH_OR] = "|",           [FIRTH_XOR] = "^",
        [FIRTH_SHIFT_LEFT] = "<<", [FIRTH_SHIFT_RIGHT] = ">>", [FIRTH_LT] = "<",
        [FIRTH_LE] = "<=",         [FIRTH_EQ] = "==",          [FIRTH_NE] = "!="};
    if (node->type == FIRTH_BOOL && node->op == FIRTH_AND) return "&&";
    return node->type == FIRTH_BOOL && node->op == FIRTH_OR ? "||" : symbols[node->op];
}

/* Higher binds more tightly. All that is below a comparison gets brackets. */
static int rank_of(const firth_node *node) {
    if (node->op == FIRTH_CONVERT || node->op == FIRTH_NARROW) return rank_of(node->inputs[0]);
    if (node->op == FIRTH_ADD || node->op == FIRTH_SUBTRACT) return 2;
    if (node->op >= FIRTH_MULTIPLY && node->op <= FIRTH_FLOOR_DIVIDE) return 3;
    if (firth_is_comparison(node)) return 1;
    return symbol_of(node) || node->op == FIRTH_SELECT ? 0 : 4;
}

static const char *spell(firth_arena *arena, const firth_node *node, int needed) {
    firth_node **in = node->inputs;
    int rank = rank_of(node);
    if (rank < needed) return firth_format(arena, "(%s)", spell(arena, node, 0));
    if (symbol_of(node))
        return firth_format(arena, "%s %s %s", spell(arena, in[0], rank ? rank : 1),
                            symbol_of(node), spell(arena, in[1], rank + 1));
    switch (node->op) {
    case FIRTH_CONSTANT:
        return firth_format(
            arena, "%lld",
            (long long)firth_convert_scalar(FIRTH_I64, node->type, node->constant).integer);
    case FIRTH_LOAD: return node->variable->name;
    case FIRTH_NEGATE: return firth_format(arena, "-%s", spell(arena, in[0], 4));
    case FIRTH_NOT: return firth_format(arena, "!%s", spell(arena, in[0], 4));
    case FIRTH_MIN:
    case FIRTH_MAX:
        return firth_format(arena, "%s(%s, %s)", node->op == FIRTH_MIN ? "min" : "max",
                            spell(arena, in[0], 0), spell(arena, in[1], 0));
    case FIRTH_SELECT:
        return firth_format(arena, "%s ? %s : %s", spell(arena, in[0], 1), spell(arena, in[1], 1),
                            spell(arena, in[2], 1));
    default: return spell(arena, in[0], needed);
    }
}

const char *firth_spell_formula(firth_code *c, firth_node *formula) {
    return spell(c->arena, formula, 0);
}
