#include "front/c/platform.h"

#include "base/map.h"

#include <float.h>
#include <string.h>

typedef struct finder {
    firth_map visited;
    c_nodes pending; /* so that a long chain of calls takes no stack */
    bool needs_long, needs_char, needs_long_double;
} finder;

static const c_type *innermost(const c_type *type) {
    while (type->target)
        type = type->target;
    return type;
}

static bool has_word_in_layout(const c_type *type) {
    type = firth_c_element_type(type);
    for (int i = 0; type->record && i < type->record->fields.count; i++)
        if (has_word_in_layout(type->record->fields.items[i].type)) return true;
    return type->kind == C_POINTER || type->width != C_FIXED_WIDTH;
}

/* A lone index or size gives the same results at either width, unless it is meant to wrap. */
static void note_declared(finder *f, const c_type *type) {
    c_width width = innermost(type)->width;
    f->needs_long |= width == C_WRAPPING_WORD || (width == C_WORD && type->target);
}

static void visit(finder *f, const c_node *node) {
    if (!node) return;
    const c_type *type = node->type;
    if (node->op == C_VARIABLE) note_declared(f, node->variable->type);
    if (node->op == C_MEMBER) note_declared(f, node->field->type);
    if (node->op == C_CAST && !node->is_implicit) note_declared(f, type);
    if (node->op == C_ELEMENT && node->count == 2 && type->record)
        f->needs_long |= has_word_in_layout(type);
    if (type && type->kind == C_SCALAR) {
        f->needs_char |= strcmp(type->name, "char") == 0;
        f->needs_long_double |= type->scalar == FIRTH_LONG_DOUBLE;
    }
    if (node->op == C_CALL && !firth_get(&f->visited, node->callee)) {
        firth_put(&f->visited, node->callee, node);
        FIRTH_PUSH(f->visited.arena, f->pending, node->callee->body);
    }
    for (int i = 0; i < node->count; i++)
        visit(f, node->children[i]);
}

firth_strings firth_c_list_platform_tests(firth_arena *arena, int count,
                                          c_node *const *statements) {
    finder f = {.visited.arena = arena};
    for (int i = 0; i < count; i++)
        visit(&f, statements[i]);
    while (f.pending.count)
        visit(&f, f.pending.items[--f.pending.count]);
    firth_strings tests = {0};
    if (f.needs_long)
        FIRTH_PUSH(arena, tests, firth_format(arena, "sizeof(long) == %zu", sizeof(long)));
    if (f.needs_char) FIRTH_PUSH(arena, tests, firth_format(arena, "(char)-1 + 0 == %d", (char)-1));
    if (f.needs_long_double)
        FIRTH_PUSH(arena, tests, firth_format(arena, "__LDBL_MANT_DIG__ == %d", LDBL_MANT_DIG));
    return tests;
}

void firth_c_assert_platform(firth_text *out, const c_definition *function) {
    firth_strings tests = firth_c_list_platform_tests(out->arena, 1, &function->body);
    FIRTH_EACH (test, tests)
        firth_print(
            out,
            "_Static_assert(%s, \"a type of %s differs from where Firth read it: use int32_t, "
            "int64_t, signed char or double\");\n",
            *test, function->name);
}
