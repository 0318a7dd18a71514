/* Questions about types and trees. */
#include "front/c/syntax.h"

#define SCALAR(type, c) [type] = {.kind = C_SCALAR, .scalar = (type), .name = #c, .size = sizeof(c)}

const c_type *firth_c_scalar_type(firth_type type) {
    static const c_type types[FIRTH_TYPE_COUNT] = {
        [FIRTH_VOID] = {.kind = C_VOID, .name = "void", .size = 1},
        SCALAR(FIRTH_BOOL, _Bool),
        SCALAR(FIRTH_I8, signed char),
        SCALAR(FIRTH_I16, short),
        SCALAR(FIRTH_I32, int),
        SCALAR(FIRTH_I64, long long),
        SCALAR(FIRTH_U8, unsigned char),
        SCALAR(FIRTH_U16, unsigned short),
        SCALAR(FIRTH_U32, unsigned int),
        SCALAR(FIRTH_U64, unsigned long long),
        SCALAR(FIRTH_F32, float),
        SCALAR(FIRTH_F64, double),
        SCALAR(FIRTH_LONG_DOUBLE, long double),
    };
    return &types[type];
}

const c_type *firth_c_pointer_to(firth_arena *arena, const c_type *target) {
    c_type *type = FIRTH_NEW(arena, c_type);
    *type = (c_type){.kind = C_POINTER, .size = sizeof(void *), .target = target};
    return type;
}

const c_type *firth_c_element_type(const c_type *type) {
    while (type->kind == C_ARRAY)
        type = type->target;
    return type;
}

int firth_c_rank(const c_type *type) {
    int rank = 0;
    for (; type->kind == C_ARRAY; type = type->target)
        rank++;
    return rank;
}

bool firth_c_same_type(const c_type *a, const c_type *b) {
    for (; a->kind == b->kind && a->target; a = a->target)
        b = b->target;
    return a->kind == b->kind && a->scalar == b->scalar && a->record == b->record;
}

bool firth_c_is_loop(const c_node *node) {
    return node->op == C_FOR || (node->op == C_DO && !node->is_once);
}

const c_node *firth_c_without_casts(const c_node *node) {
    while (node->op == C_CAST)
        node = node->children[0];
    return node;
}

bool firth_c_is_zero(const c_node *node) {
    node = firth_c_without_casts(node);
    return node->op == C_CONSTANT && !firth_is_floating(node->type->scalar) &&
           node->constant.integer == 0;
}

static bool mark_loops(c_node *node) {
    if (!node) return false;
    node->has_loops = firth_c_is_loop(node) || (node->op == C_CALL && node->callee->has_loops);
    for (int i = 0; i < node->count; i++)
        node->has_loops |= mark_loops(node->children[i]);
    return node->has_loops;
}

void firth_c_find_loops(firth_c_unit *unit) {
    FIRTH_LIST(c_definition *) looping = {0};
    FIRTH_EACH (function, unit->definitions) {
        (*function)->has_loops = mark_loops((*function)->body);
        if ((*function)->has_loops) FIRTH_PUSH(unit->arena, looping, *function);
    }
    for (int i = 0; i < looping.count; i++)
        FIRTH_EACH (caller, looping.items[i]->callers) {
            if (!(*caller)->has_loops) FIRTH_PUSH(unit->arena, looping, *caller);
            (*caller)->has_loops = true;
        }
    FIRTH_EACH (function, unit->definitions)
        mark_loops((*function)->body);
}
