#include "front/c/usage.h"

static bool *fact(const c_usage *usage, const void *thing, c_use use) {
    void **uses = firth_c_map_at_pair((c_map *)&usage->facts, thing, NULL);
    if (!*uses) *uses = FIRTH_NEW_ARRAY(usage->arena, bool, C_USE_COUNT);
    return (bool *)*uses + use;
}

bool firth_c_has_use(const c_usage *usage, const void *thing, c_use use) {
    return *fact(usage, thing, use);
}

/* False if it was known. */
static bool note(c_usage *usage, const void *thing, c_use use) {
    bool *known = fact(usage, thing, use), was_known = *known;
    *known = true;
    return !was_known;
}

static const c_record *record_behind(const c_type *type) {
    return type && type->target ? firth_c_element_type(type->target)->record : NULL;
}

static void note_change(c_usage *usage, const c_node *lvalue, bool is_whole) {
    if (lvalue->op == C_VARIABLE) note(usage, lvalue->variable, C_CHANGED);
    if (lvalue->op == C_MEMBER) note(usage, lvalue->field, C_CHANGED);
    if (is_whole && lvalue->type->record) note(usage, lvalue->type->record, C_CHANGED);
}

static void note_operand(c_usage *usage, const c_node *node, const c_node *operand) {
    if (!operand || !operand->type) return;
    if (operand->type->record && node->op != C_MEMBER && node->op != C_ADDRESS &&
        node->op != C_CONSTANT)
        note(usage, operand->type->record, C_USED);
    const c_record *record = record_behind(operand->type);
    bool is_arithmetic = (node->op == C_BINARY || node->op == C_UPDATE) &&
                         (node->operation == FIRTH_ADD || node->operation == FIRTH_SUBTRACT);
    if (!record) return;
    if (is_arithmetic ||
        (node->op == C_ELEMENT && node->count == 2 && !firth_c_is_zero(node->children[1])))
        note(usage, record, C_INDEXED);
    if (node->op == C_CAST && record_behind(node->type) != record) {
        note(usage, record, C_USED);
        note(usage, record, C_CHANGED);
    }
}

static void visit(c_usage *usage, const c_node *node) {
    if (!node) return;
    if (node->op == C_VARIABLE && note(usage, node->variable, C_USED) && !node->variable->function)
        FIRTH_PUSH(usage->arena, usage->globals, node->variable);
    if (node->op == C_MEMBER) note(usage, node->field, C_USED);
    if (node->op == C_CALL && node->callee->body && note(usage, node->callee, C_USED))
        FIRTH_PUSH(usage->arena, usage->functions, node->callee);
    if (node->op == C_ASSIGN || node->op == C_UPDATE || node->op == C_ADDRESS)
        note_change(usage, node->children[0], node->op != C_ADDRESS);
    for (int i = 0; i < node->count; i++) {
        note_operand(usage, node, node->children[i]);
        visit(usage, node->children[i]);
    }
}

c_usage firth_c_find_usage(firth_arena *arena, const c_definition *function) {
    c_usage usage = {.arena = arena, .facts.arena = arena};
    note(&usage, function, C_USED);
    FIRTH_PUSH(arena, usage.functions, function);
    for (int i = 0; i < usage.functions.count; i++) {
        const c_definition *next = usage.functions.items[i];
        for (int k = 0; k < next->parameters.count; k++) {
            const c_type *type = next->parameters.items[k]->type;
            if (type->length && record_behind(type)) note(&usage, record_behind(type), C_INDEXED);
            for (; type; type = type->target)
                visit(&usage, type->extent);
        }
        visit(&usage, next->body);
    }
    return usage;
}
