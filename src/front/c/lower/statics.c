/* A derivative cannot reach a static local, so it takes only those that hold nothing from one call
 * to the next: a table that is never changed, and scratch storage. */
#include "front/c/lower/lowering.h"

bool firth_c_is_hidden_static(const c_lowering *l, const c_variable *variable) {
    return l->wishes && variable && variable->function && variable->is_static &&
           firth_c_element_type(variable->type)->kind == C_SCALAR;
}

/* `is_read` says whether a number is all that is taken from the node. */
static bool may_change(const c_node *node, const c_variable *variable, bool is_read) {
    if (!node) return false;
    if (node->op == C_VARIABLE) return node->variable == variable && !is_read;
    bool takes_place = node->op == C_ASSIGN || node->op == C_UPDATE || node->op == C_ADDRESS ||
                       node->op == C_UNKNOWN;
    for (int i = 0; i < node->count; i++) {
        const c_node *child = node->children[i];
        bool is_number = child && child->type && child->type->kind == C_SCALAR;
        bool reads =
            i == 0 && node->op == C_ELEMENT ? is_read : is_number && !(takes_place && i == 0);
        if (may_change(child, variable, reads)) return true;
    }
    return false;
}

const char *firth_c_steady_bytes(c_lowering *l, c_variable *variable) {
    if (!firth_c_is_hidden_static(l, variable) || !variable->initialiser ||
        may_change(variable->function->body, variable, false))
        return NULL;
    return firth_c_initial_bytes(l->unit, variable);
}
