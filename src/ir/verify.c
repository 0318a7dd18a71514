/* Three walks, each trusting the one before: single nodes, the nesting of control, then uses. */
#include "ir/verify.h"

#include "base/map.h"
#include "ir/outline.h"
#include "ir/signature.h"

/* A side or a body. */
typedef struct scope {
    struct scope *outer;
    bool is_closed;
    int spent_before;              /* how long `spent` was when it opened */
    firth_numbers spent_when_true; /* on a false side: what the true side spent */
} scope;

typedef struct verifier {
    firth_arena *arena;
    firth_error *error;
    const firth_graph *graph;

    firth_node *control;  /* the latest */
    firth_nodes awaiting; /* for each open construct: its head, then its If or false Projection */
    firth_nodes ends;     /* and a loop's Region, or the end of a branch's true side */

    firth_outline outline;
    scope *scope, **scope_of;
    bool *is_spent; /* by id: an array version that has a successor */
    firth_numbers spent;
} verifier;

static firth_status require(const verifier *v, const firth_node *node, bool holds,
                            const char *complaint) {
    if (holds) return FIRTH_OK;
    return firth_fail(v->error, node->location, FIRTH_INTERNAL_ERROR,
                      "the graph of %s is broken: %%%d (%s) %s", v->graph->name, node->id,
                      firth_op_name(node->op), complaint);
}

/* Single nodes. */

static bool is_member(const firth_graph *g, const firth_node *node) {
    return node && node->id >= 0 && node->id < g->nodes.count && g->nodes.items[node->id] == node;
}

static firth_status check_node(const verifier *v, int id) {
    const firth_graph *g = v->graph;
    const firth_node *node = g->nodes.items[id];
    FIRTH_TRY(require(v, node, node->id == id, "is not at the place that its id gives"));
    FIRTH_TRY(require(v, node, (node->op == FIRTH_START) == (id == 0), "breaks: Start is first"));
    FIRTH_TRY(require(v, node, (node->op == FIRTH_RETURN) == (id == g->nodes.count - 1),
                      "breaks: Return is last"));
    for (int i = 0; i < node->input_count; i++) {
        const firth_node *input = node->inputs[i];
        bool may_go_back = i == 1 && (node->op == FIRTH_REGION || firth_is_merge(node));
        FIRTH_TRY(require(v, node, is_member(g, input), "has an input from outside the graph"));
        FIRTH_TRY(require(v, node, input->id < id || may_go_back, "comes before its input"));
    }
    return require(v, node, firth_fits_signature(g, node), "has the wrong types or inputs");
}

/* The nesting of control. */

static bool needs_control(const firth_node *node) {
    if (firth_is_control(node)) return node->op != FIRTH_START && node->op != FIRTH_REGION;
    return node->op <= FIRTH_RESULT || firth_may_trap(node);
}

static bool is_false_side(const firth_node *node) {
    return node->op == FIRTH_PROJECTION && node->index == 1;
}

/* ThreadIDs, Phis, Reduces and true Projections come straight after what they belong to. */
static bool follows_properly(const firth_node *node, const firth_node *before) {
    if ((before->op == FIRTH_FORK) != (node->op == FIRTH_THREAD_ID)) return false;
    if ((before->op == FIRTH_IF) != (node->op == FIRTH_PROJECTION && !is_false_side(node)))
        return false;
    if (node->op == FIRTH_PHI) return before->op == FIRTH_PHI || before->op == FIRTH_REGION;
    if (node->op == FIRTH_REDUCE)
        return before->op == FIRTH_REDUCE || before->op == FIRTH_THREAD_ID;
    return true;
}

/* Is `node` what the innermost construct needs next? Moves that construct on, or ends it. */
static bool continue_construct(verifier *v, firth_node *node) {
    if (!v->awaiting.count) return false;
    firth_node **state = &v->awaiting.items[v->awaiting.count - 1];
    firth_node **end = &v->ends.items[v->ends.count - 1], *was = *state;
    *state = node;
    if (node->op == FIRTH_IF) return was->op == FIRTH_REGION;
    if (is_false_side(node) && (was->op != FIRTH_IF || node->control != was)) return false;
    if (is_false_side(node) && !was->is_loop) {
        *end = v->control;
        return true;
    }
    v->awaiting.count--;
    v->ends.count--;
    if (node->op == FIRTH_JOIN) return was->op == FIRTH_FORK && node->inputs[0] == was;
    if (node->op == FIRTH_PROJECTION) return (*end)->inputs[1] == v->control;
    return is_false_side(was) && node->inputs[0] == *end && node->inputs[1] == v->control;
}

static bool nests_properly(verifier *v, firth_node *node) {
    if (firth_is_head(node)) {
        FIRTH_PUSH(v->arena, v->awaiting, node);
        FIRTH_PUSH(v->arena, v->ends, node);
        return node->op != FIRTH_REGION || node->inputs[0] == v->control;
    }
    if (node->op == FIRTH_PROJECTION && node->index != 1) return node->index == 0;
    if (node->op == FIRTH_RETURN || node->op == FIRTH_PARAMETER ||
        node->op == FIRTH_DYNAMIC_CONSTANT)
        return v->awaiting.count == 0;
    return !firth_is_control(node) || continue_construct(v, node);
}

static firth_status check_nesting(verifier *v) {
    const firth_nodes *nodes = &v->graph->nodes;
    v->control = nodes->items[0];
    for (int id = 1; id < nodes->count; id++) {
        firth_node *node = nodes->items[id];
        const firth_node *control = needs_control(node) ? v->control : NULL;
        FIRTH_TRY(require(v, node, follows_properly(node, nodes->items[id - 1]),
                          "cannot follow the node before it"));
        FIRTH_TRY(require(v, node, is_false_side(node) || node->control == control,
                          "has the wrong control"));
        FIRTH_TRY(require(v, node, nests_properly(v, node), "is out of place"));
        if (firth_is_control(node)) v->control = node;
    }
    return FIRTH_OK;
}

/* Uses. */

static firth_status use(const verifier *v, const firth_node *user, const firth_node *value) {
    const scope *home = v->scope_of[value->id];
    FIRTH_TRY(require(v, user, home && !home->is_closed, "uses a value that is not visible"));
    return require(v, user, !v->is_spent[value->id], "uses an old version of an array");
}

static void mark_spent(verifier *v, int id) {
    if (!v->is_spent[id]) FIRTH_PUSH(v->arena, v->spent, id);
    v->is_spent[id] = true;
}

/* A version from before a loop cannot be replaced inside it, since the next trip would use it. */
static firth_status spend(verifier *v, const firth_node *user, const firth_node *value) {
    FIRTH_TRY(use(v, user, value));
    if (!value->rank || value->op == FIRTH_TABLE) return FIRTH_OK;
    const firth_construct *c = v->outline.owner[user->id];
    while (c && (c->kind == FIRTH_IS_BRANCH ||
                 (firth_is_within(c->phis, user) && !v->scope_of[user->id])))
        c = c->parent;
    mark_spent(v, value->id);
    return require(v, user, !c || value->id > c->head->id,
                   "replaces an array that its loop does not carry");
}

static firth_status check_edge(verifier *v, const firth_construct *c, int edge) {
    for (int id = c->phis.first; id < c->phis.end; id++) {
        const firth_node *phi = v->graph->nodes.items[id];
        FIRTH_TRY(spend(v, phi, phi->inputs[edge]));
    }
    return FIRTH_OK;
}

static void open_scope(verifier *v) {
    scope *inner = FIRTH_NEW(v->arena, scope);
    *inner = (scope){.outer = v->scope, .spent_before = v->spent.count};
    v->scope = inner;
}

/* Returns what was spent in the scope, and makes it usable again. */
static firth_numbers close_scope(verifier *v) {
    firth_numbers spent = {0};
    while (v->spent.count > v->scope->spent_before) {
        int id = v->spent.items[--v->spent.count];
        v->is_spent[id] = false;
        FIRTH_PUSH(v->arena, spent, id);
    }
    v->scope->is_closed = true;
    v->scope = v->scope->outer;
    return spent;
}

static firth_status end_part(verifier *v, const firth_construct *c, int part) {
    FIRTH_TRY(check_edge(v, c, part));
    firth_numbers earlier = v->scope->spent_when_true, spent = close_scope(v);
    if (c->kind != FIRTH_IS_BRANCH) return FIRTH_OK;
    if (part == 0) {
        open_scope(v);
        v->scope->spent_when_true = spent;
        return FIRTH_OK;
    }
    FIRTH_EACH (id, earlier)
        mark_spent(v, *id);
    FIRTH_EACH (id, spent)
        mark_spent(v, *id);
    return FIRTH_OK;
}

static firth_status check_control_uses(verifier *v, const firth_construct *c,
                                       const firth_node *node) {
    if (node->id == c->parts[1].end) return end_part(v, c, 1);
    if (is_false_side(node)) return end_part(v, c, 0);
    if (node->op != FIRTH_REGION)
        for (int i = 0; i < node->input_count; i++)
            FIRTH_TRY(use(v, node, node->inputs[i]));
    if (node == c->head && c->kind != FIRTH_IS_BRANCH) {
        FIRTH_TRY(check_edge(v, c, 0));
        for (int id = c->phis.first; id < c->phis.end; id++)
            v->scope_of[id] = v->scope;
    }
    if (node->op == FIRTH_IF || node->op == FIRTH_FORK) open_scope(v);
    return FIRTH_OK;
}

static firth_status check_uses(verifier *v, const firth_node *node) {
    const firth_construct *c = v->outline.owner[node->id];
    if (c && firth_is_control(node)) return check_control_uses(v, c, node);
    if (!firth_is_merge(node))
        for (int i = 0; i < node->input_count; i++)
            FIRTH_TRY(use(v, node, node->inputs[i]));
    if (node->op == FIRTH_WRITE) FIRTH_TRY(spend(v, node, node->inputs[0]));
    if (!v->scope_of[node->id]) v->scope_of[node->id] = v->scope;
    return FIRTH_OK;
}

static firth_status check_graph(firth_arena *arena, const firth_graph *g, firth_error *error) {
    verifier v = {.arena = arena, .error = error, .graph = g};
    if (g->nodes.count == 0)
        return firth_fail(error, g->location, FIRTH_INTERNAL_ERROR, "%s has no nodes", g->name);
    for (int id = 0; id < g->nodes.count; id++)
        FIRTH_TRY(check_node(&v, id));
    for (int i = 0; i < g->parameters.count; i++) {
        const firth_node *node = g->parameters.items[i].node;
        FIRTH_TRY(require(&v, node, is_member(g, node), "is missing"));
    }
    FIRTH_TRY(check_nesting(&v));
    v.outline = firth_outline_graph(arena, g);
    v.scope_of = FIRTH_NEW_ARRAY(arena, scope *, g->nodes.count);
    v.is_spent = FIRTH_NEW_ARRAY(arena, bool, g->nodes.count);
    open_scope(&v);
    for (int id = 0; id < g->nodes.count; id++)
        FIRTH_TRY(check_uses(&v, g->nodes.items[id]));
    return FIRTH_OK;
}

static firth_status check_with_callees(firth_arena *arena, void *data, firth_error *error) {
    FIRTH_LIST(const firth_graph *) graphs = {0};
    firth_map seen = {.arena = arena};
    FIRTH_PUSH(arena, graphs, data);
    for (int i = 0; i < graphs.count; i++) {
        const firth_graph *g = graphs.items[i];
        FIRTH_TRY(check_graph(arena, g, error));
        FIRTH_EACH (node, g->nodes) {
            if ((*node)->op != FIRTH_CALL || firth_get(&seen, (*node)->callee)) continue;
            firth_put(&seen, (*node)->callee, *node);
            FIRTH_PUSH(arena, graphs, (*node)->callee);
        }
    }
    return FIRTH_OK;
}

firth_status firth_verify(const firth_graph *g, firth_error *error) {
    return firth_with_arena(check_with_callees, (void *)g, error);
}
