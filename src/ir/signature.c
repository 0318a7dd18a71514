#include "ir/signature.h"

static bool is_scalar(const firth_node *node) {
    return node->type != FIRTH_VOID && node->rank == 0;
}

static bool is_alike(const firth_node *a, const firth_node *b) {
    return a->type == b->type && a->rank == b->rank;
}

/* Are the inputs from `first` on scalars of that type, and `count` in all? */
static bool takes(const firth_node *node, int count, int first, firth_type type) {
    if (node->input_count != count) return false;
    for (int i = first; i < count; i++)
        if (!is_scalar(node->inputs[i]) || node->inputs[i]->type != type) return false;
    return true;
}

static bool fits_return(const firth_graph *g, const firth_node *node) {
    for (int i = 0; i < node->input_count; i++)
        if (i < g->result_count ? !is_scalar(node->inputs[i]) : !node->inputs[i]->rank)
            return false;
    return node->input_count >= g->result_count;
}

static bool fits_control(const firth_graph *g, const firth_node *node) {
    switch (node->op) {
    case FIRTH_REGION: return node->input_count == 2;
    case FIRTH_IF: return takes(node, 1, 0, FIRTH_BOOL);
    case FIRTH_FORK: return takes(node, 2, 0, FIRTH_I64);
    case FIRTH_JOIN: return node->input_count == 1;
    case FIRTH_RETURN: return fits_return(g, node);
    default: return node->input_count == 0;
    }
}

static bool fits_access(const firth_node *node) {
    if (node->input_count == 0) return false;
    const firth_node *array = node->inputs[0];
    bool writes = node->op == FIRTH_WRITE;
    if (!array->rank || array->type != node->type || node->rank != (writes ? array->rank : 0) ||
        !takes(node, 1 + array->rank + writes, 1 + array->rank, node->type))
        return false;
    for (int i = 1; i <= array->rank; i++)
        if (!is_scalar(node->inputs[i]) || firth_is_floating(node->inputs[i]->type)) return false;
    return !writes || array->op != FIRTH_TABLE;
}

static bool fits_call(const firth_node *node) {
    if (!node->callee || node->input_count != node->callee->parameters.count) return false;
    for (int i = 0; i < node->input_count; i++)
        if (!is_alike(node->inputs[i], node->callee->parameters.items[i].node)) return false;
    const firth_nodes *nodes = &node->callee->nodes;
    return nodes->count > 0 && nodes->items[nodes->count - 1]->op == FIRTH_RETURN;
}

static bool fits_result(const firth_node *node) {
    if (node->input_count != 1 || node->inputs[0]->op != FIRTH_CALL) return false;
    const firth_nodes *nodes = &node->inputs[0]->callee->nodes;
    const firth_node *last = nodes->items[nodes->count - 1];
    return node->index >= 0 && node->index < last->input_count &&
           is_alike(node, last->inputs[node->index]);
}

static bool fits_parameter(const firth_graph *g, const firth_node *node) {
    if (node->index < 0 || node->index >= g->parameters.count) return false;
    const firth_parameter *parameter = &g->parameters.items[node->index];
    bool is_symbol = is_scalar(node) && firth_is_integer(node->type);
    return parameter->node == node && parameter->type == node->type &&
           parameter->rank == node->rank && is_symbol == (node->op == FIRTH_DYNAMIC_CONSTANT) &&
           takes(node, node->rank, 0, FIRTH_I64);
}

static bool fits_table(const firth_node *node) {
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i]->op != FIRTH_CONSTANT) return false;
    return node->rank && node->table && takes(node, node->rank, 0, FIRTH_I64);
}

static bool fits_arithmetic(const firth_node *node) {
    firth_type type = node->type;
    if (node->input_count == 0) return false;
    firth_type first = node->inputs[0]->type;
    if (firth_is_comparison(node)) return type == FIRTH_BOOL && takes(node, 2, 0, first);
    switch (node->op) {
    case FIRTH_NEGATE: return type != FIRTH_BOOL && takes(node, 1, 0, type);
    case FIRTH_NOT: return !firth_is_floating(type) && takes(node, 1, 0, type);
    case FIRTH_ADD:
    case FIRTH_SUBTRACT:
    case FIRTH_MULTIPLY:
    case FIRTH_DIVIDE: return type != FIRTH_BOOL && takes(node, 2, 0, type);
    case FIRTH_FLOOR_DIVIDE: return type == FIRTH_I64 && takes(node, 2, 0, type);
    case FIRTH_AND:
    case FIRTH_OR:
    case FIRTH_XOR: return !firth_is_floating(type) && takes(node, 2, 0, type);
    case FIRTH_SELECT:
        return first == FIRTH_BOOL && is_scalar(node->inputs[0]) && takes(node, 3, 1, type);
    case FIRTH_CONVERT: return takes(node, 1, 0, first);
    case FIRTH_BITCAST:
        return node->input_count == 1 &&
               firth_type_size(node->inputs[0]->type) == firth_type_size(type);
    case FIRTH_NARROW: return firth_is_integer(type) && takes(node, 1, 0, FIRTH_I64);
    case FIRTH_MATH:
        return firth_is_floating(type) && node->function < FIRTH_MATH_COUNT &&
               takes(node, firth_math_arity(node->function), 0, type);
    default: return firth_is_integer(type) && takes(node, 2, 0, type);
    }
}

bool firth_fits_signature(const firth_graph *g, const firth_node *node) {
    bool is_void = firth_is_control(node) || node->op == FIRTH_CALL;
    if (node->lanes || node->rank < 0 || node->rank > (is_void ? 0 : FIRTH_MAX_RANK) ||
        is_void != (node->type == FIRTH_VOID))
        return false;
    if (firth_is_control(node)) return fits_control(g, node);
    if (firth_is_arithmetic(node)) return is_scalar(node) && fits_arithmetic(node);
    switch (node->op) {
    case FIRTH_PHI:
    case FIRTH_REDUCE:
        return node->input_count == 2 && is_alike(node, node->inputs[0]) &&
               is_alike(node, node->inputs[1]);
    case FIRTH_THREAD_ID: return node->type == FIRTH_I64 && !node->rank && !node->input_count;
    case FIRTH_ALLOCATE: return node->rank && takes(node, node->rank, 0, FIRTH_I64);
    case FIRTH_READ:
    case FIRTH_WRITE: return fits_access(node);
    case FIRTH_CALL: return fits_call(node);
    case FIRTH_RESULT: return fits_result(node);
    case FIRTH_PARAMETER:
    case FIRTH_DYNAMIC_CONSTANT: return fits_parameter(g, node);
    case FIRTH_CONSTANT: return !node->rank && !node->input_count;
    case FIRTH_TABLE: return fits_table(node);
    default: return false;
    }
}
