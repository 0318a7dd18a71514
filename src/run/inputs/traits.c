#include "run/inputs/traits.h"

#include "opt/passes.h"

typedef struct fact {
    bool is_data;            /* the value depends on an array's contents */
    const firth_node *array; /* the first version, whose inputs are its extents */
} fact;

static int depth_change(const firth_node *node) {
    if (node->op == FIRTH_REGION) return node->is_loop;
    return node->op == FIRTH_PROJECTION && node->index == 1 && node->control->is_loop ? -1 : 0;
}

static bool needs_positive(firth_math function) {
    return function == FIRTH_MATH_SQRT || function == FIRTH_MATH_POW ||
           (function >= FIRTH_MATH_LOG && function <= FIRTH_MATH_LOG10);
}

static void note_access(firth_traits *traits, const fact *facts, const firth_node *access) {
    const firth_node *array = facts[access->inputs[0]->id].array;
    for (int axis = 0; axis < access->inputs[0]->rank; axis++) {
        if (!facts[access->inputs[1 + axis]->id].is_data) continue;
        traits->has_indirection = true;
        const firth_node *extent = array->inputs[axis];
        if (extent->op == FIRTH_CONSTANT && extent->constant.integer > 0 &&
            extent->constant.integer < traits->index_limit)
            traits->index_limit = extent->constant.integer;
    }
}

static fact derive_fact(const fact *facts, const firth_node *node) {
    fact result = {.is_data = node->op == FIRTH_READ, .array = node};
    for (int i = 0; i < node->input_count; i++)
        result.is_data |= facts[node->inputs[i]->id].is_data;
    if (node->op == FIRTH_WRITE || node->op == FIRTH_PHI || node->op == FIRTH_REDUCE)
        result.array = facts[node->inputs[0]->id].array;
    return result;
}

static void scan(firth_arena *arena, const firth_graph *g, firth_traits *traits) {
    fact *facts = FIRTH_NEW_ARRAY(arena, fact, g->nodes.count);
    int depth = 0;
    FIRTH_EACH (item, g->nodes) {
        const firth_node *node = *item;
        facts[node->id] = derive_fact(facts, node);
        depth += node->op == FIRTH_FORK ? 1 : node->op == FIRTH_JOIN ? -1 : depth_change(node);
        if (depth > traits->loop_depth) traits->loop_depth = depth;
        if (node->op == FIRTH_READ || node->op == FIRTH_WRITE) note_access(traits, facts, node);
        if (node->op == FIRTH_MATH) traits->needs_positive |= needs_positive(node->function);
        if (firth_is_arithmetic(node) && firth_is_floating(node->type) &&
            node->type < traits->precision)
            traits->precision = node->type;
    }
}

firth_traits firth_find_traits(firth_arena *arena, const firth_signature *signature) {
    firth_traits traits = {
        .loop_depth = 1, .precision = FIRTH_LONG_DOUBLE, .index_limit = INT64_MAX};
    if (signature->graph) {
        scan(arena, firth_inline(signature->graph), &traits);
        return traits;
    }
    traits.loop_depth = 3;
    traits.needs_positive = traits.has_indirection = true;
    FIRTH_EACH (port, signature->ports)
        if (firth_is_floating(port->type) && port->type < traits.precision)
            traits.precision = port->type;
    return traits;
}
