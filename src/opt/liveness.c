/* A Phi is redundant when every value that reaches it comes through one other node. That is
 * dominance, in the graph of values flowing into Phis, so it sees through nested cycles. The
 * dominators are found by iteration, as by Cooper, Harvey and Kennedy, with ids for the order. */
#include "opt/liveness.h"

#include "ir/numbering.h"

/* Start's id stands for the root, which leads to every node that is not a Phi. */
enum { ROOT = 0, UNREACHED = -1 };

static int common_dominator(const int *dominator, int a, int b) {
    while (a != b) {
        if (a == ROOT || b == ROOT) return ROOT;
        if (a > b)
            a = dominator[a];
        else
            b = dominator[b];
    }
    return a;
}

/* Equal constants from different scopes are one value, so each hangs below the first. */
static void join_constants(firth_arena *arena, firth_nodes nodes, int *dominator) {
    firth_numbering seen = {0};
    FIRTH_EACH (node, nodes) {
        if ((*node)->op != FIRTH_CONSTANT) continue;
        const firth_node *first = firth_find_value(&seen, *node, 0);
        if (first)
            dominator[(*node)->id] = first->id;
        else
            firth_add_value(arena, &seen, *node, 0);
    }
}

static int *find_dominators(firth_arena *arena, firth_nodes nodes) {
    int *dominator = FIRTH_NEW_ARRAY(arena, int, nodes.count);
    firth_nodes phis = {0};
    join_constants(arena, nodes, dominator);
    FIRTH_EACH (node, nodes) {
        if (!firth_is_merge(*node)) continue;
        dominator[(*node)->id] = UNREACHED;
        FIRTH_PUSH(arena, phis, *node);
    }
    for (bool changed = true; changed;) {
        changed = false;
        FIRTH_EACH (phi, phis) {
            int first = (*phi)->inputs[0]->id, second = (*phi)->inputs[1]->id;
            if (dominator[second] != UNREACHED) first = common_dominator(dominator, first, second);
            changed |= dominator[(*phi)->id] != first;
            dominator[(*phi)->id] = first;
        }
    }
    return dominator;
}

typedef struct marker {
    firth_arena *arena;
    firth_liveness liveness;
    firth_nodes pending;
} marker;

static void mark(marker *m, const firth_node *node) {
    firth_node *source = m->liveness.source[node->id];
    if (m->liveness.is_live[source->id]) return;
    m->liveness.is_live[source->id] = true;
    FIRTH_PUSH(m->arena, m->pending, source);
}

/* A pure node does not need its construct: it could as well be computed outside. */
static void mark_needs(marker *m, const firth_node *node, const firth_construct *owner) {
    if (node->op != FIRTH_REGION)
        for (int i = 0; i < node->input_count; i++)
            mark(m, node->inputs[i]);
    if (!owner) return;
    if (node->control) mark(m, owner->head);
    if (node != owner->head) return;
    if (owner->test) mark(m, owner->test);
    if (owner->parent) mark(m, owner->parent->head);
}

firth_liveness firth_find_liveness(firth_arena *arena, const firth_graph *g,
                                   firth_outline outline) {
    int count = g->nodes.count;
    const int *dominator = find_dominators(arena, g->nodes);
    firth_node **source = FIRTH_NEW_ARRAY(arena, firth_node *, count);
    for (int id = 0; id < count; id++)
        source[id] = dominator[id] == ROOT ? g->nodes.items[id] : source[dominator[id]];

    marker m = {.arena = arena, .liveness = {source, FIRTH_NEW_ARRAY(arena, bool, count)}};
    mark(&m, g->nodes.items[count - 1]);
    for (int i = 0; i < g->parameters.count; i++)
        mark(&m, g->parameters.items[i].node);
    FIRTH_EACH (node, g->nodes)
        if ((*node)->op == FIRTH_CALL && (*node)->callee->has_effect) mark(&m, *node);
    while (m.pending.count) {
        const firth_node *node = m.pending.items[--m.pending.count];
        mark_needs(&m, node, outline.owner[node->id]);
    }
    return m.liveness;
}
