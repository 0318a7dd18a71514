#include "opt/rebuild.h"

firth_node *firth_mapped(firth_rebuild *r, const firth_node *node) {
    node = firth_source(r, node);
    if (node->op == FIRTH_CONSTANT) return firth_constant(r->to, node->type, node->constant);
    return r->map[node->id];
}

static void inherit_name(firth_node *copy, const firth_node *original) {
    if (!copy->name && copy->op != FIRTH_CONSTANT) copy->name = original->name;
}

static firth_node *build_like(firth_rebuild *r, const firth_node *node, firth_node **inputs) {
    firth_graph *g = r->to;
    switch (node->op) {
    case FIRTH_READ: return firth_read(g, inputs[0], inputs + 1);
    case FIRTH_WRITE: return firth_write(g, inputs[0], inputs + 1, inputs[node->input_count - 1]);
    case FIRTH_ALLOCATE: return firth_new_array(g, node->type, node->rank, inputs);
    case FIRTH_CALL: return firth_call(g, node->callee, inputs);
    case FIRTH_RESULT: return firth_result(g, inputs[0], node->index);
    case FIRTH_PARAMETER:
    case FIRTH_DYNAMIC_CONSTANT:
        return firth_add_parameter(g, r->from->parameters.items[node->index], inputs);
    case FIRTH_RETURN:
        firth_return(g, r->from->result_count, node->input_count, inputs);
        return g->nodes.items[g->nodes.count - 1];
    default: {
        firth_node model = *node;
        model.inputs = inputs;
        return firth_pure(g, &model);
    }
    }
}

firth_node *firth_clone(firth_rebuild *r, const firth_node *node, firth_node **inputs) {
    r->to->here = node->location;
    firth_node *copy = build_like(r, node, inputs);
    inherit_name(copy, node);
    return copy;
}

static void copy_node(firth_rebuild *r, const firth_node *node) {
    firth_node **inputs = FIRTH_NEW_ARRAY(r->scratch, firth_node *, node->input_count);
    r->to->here = node->location;
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = firth_mapped(r, node->inputs[i]);
    r->map[node->id] = firth_clone(r, node, inputs);
}

/* A dead construct is walked through, since pure nodes of a header may be used after it. */
void firth_copy_span(firth_rebuild *r, firth_span span) {
    for (int id = span.first; id < span.end; id++) {
        const firth_node *node = firth_old_node(r, id);
        if (!firth_is_live(r, id) || node->op == FIRTH_CONSTANT) continue;
        r->to->here = node->location;
        if (firth_is_head(node)) {
            const firth_construct *c = r->outline.owner[id];
            if (!r->hooks.construct || !r->hooks.construct(r, c)) firth_copy_construct(r, c);
            id = c->whole.end - 1;
        } else if (!r->hooks.node || !r->hooks.node(r, node)) {
            copy_node(r, node);
        }
    }
}

firth_nodes firth_gather(firth_rebuild *r, const firth_construct *c, int edge) {
    firth_nodes values = {0};
    for (int id = c->phis.first; id < c->phis.end; id++) {
        if (!firth_is_live(r, id)) continue;
        const firth_node *input = firth_input(r, firth_old_node(r, id), edge);
        firth_nodes bundle = r->bundles[input->id];
        r->bundles[id].count = bundle.count;
        if (!bundle.count) FIRTH_PUSH(r->scratch, values, firth_mapped(r, input));
        FIRTH_EACH (value, bundle)
            FIRTH_PUSH(r->scratch, values, *value);
    }
    return values;
}

void firth_scatter(firth_rebuild *r, const firth_construct *c, firth_nodes values) {
    int taken = 0;
    for (int id = c->phis.first; id < c->phis.end && taken < values.count; id++) {
        if (!firth_is_live(r, id)) continue;
        if (r->bundles[id].count) {
            r->bundles[id].items = &values.items[taken];
            taken += r->bundles[id].count;
        } else {
            r->map[id] = values.items[taken++];
            inherit_name(r->map[id], firth_old_node(r, id));
        }
    }
}

firth_nodes firth_carry_all(firth_rebuild *r, const firth_construct *c, firth_nodes initial) {
    FIRTH_EACH (value, initial)
        *value = firth_carry(r->to, *value);
    firth_scatter(r, c, initial);
    return initial;
}

void firth_set_all_next(firth_rebuild *r, const firth_construct *c, firth_nodes carried) {
    firth_nodes next = firth_gather(r, c, 1);
    for (int i = 0; i < carried.count && i < next.count; i++)
        firth_set_next(carried.items[i], next.items[i]);
    r->to->here = c->head->location;
}

static firth_nodes copy_side(firth_rebuild *r, const firth_construct *c, int side) {
    firth_node **condition = &r->map[firth_input(r, c->test, 0)->id], *unknown = *condition;
    if (r->hooks.knows_conditions) *condition = firth_number(r->to, FIRTH_BOOL, side == 0);
    firth_copy_span(r, c->parts[side]);
    *condition = unknown;
    r->to->here = c->head->location;
    return firth_gather(r, c, side);
}

static void copy_branch(firth_rebuild *r, const firth_construct *c) {
    firth_begin_if(r->to, firth_mapped(r, c->test->inputs[0]));
    firth_nodes values = copy_side(r, c, 0);
    firth_begin_else(r->to);
    firth_nodes others = copy_side(r, c, 1);
    firth_end_if(r->to);
    for (int i = 0; i < values.count && i < others.count; i++)
        values.items[i] = firth_phi(r->to, values.items[i], others.items[i]);
    firth_scatter(r, c, values);
}

static void copy_loop(firth_rebuild *r, const firth_construct *c) {
    firth_nodes initial = firth_gather(r, c, 0);
    firth_begin_loop(r->to);
    firth_nodes carried = firth_carry_all(r, c, initial);
    firth_copy_span(r, c->parts[FIRTH_HEADER]);
    r->to->here = c->test->location;
    firth_test_loop(r->to, firth_mapped(r, c->test->inputs[0]));
    firth_copy_span(r, c->parts[FIRTH_BODY]);
    firth_set_all_next(r, c, carried);
    firth_end_loop(r->to);
}

static void copy_fork(firth_rebuild *r, const firth_construct *c) {
    firth_nodes initial = firth_gather(r, c, 0);
    firth_node *begin = firth_mapped(r, c->head->inputs[0]);
    firth_node *end = firth_mapped(r, c->head->inputs[1]);
    const firth_node *index = firth_old_node(r, c->head->id + 1);
    r->map[index->id] = firth_begin_fork(r->to, begin, end);
    inherit_name(r->map[index->id], index);
    firth_nodes carried = firth_carry_all(r, c, initial);
    firth_copy_span(r, c->parts[FIRTH_BODY]);
    firth_set_all_next(r, c, carried);
    firth_end_fork(r->to);
}

void firth_copy_construct(firth_rebuild *r, const firth_construct *c) {
    r->to->here = c->head->location;
    if (c->kind == FIRTH_IS_BRANCH)
        copy_branch(r, c);
    else if (c->kind == FIRTH_IS_LOOP)
        copy_loop(r, c);
    else
        copy_fork(r, c);
}

firth_rebuild *firth_start_rebuild(firth_arena *scratch, const firth_graph *from, firth_graph *to,
                                   firth_hooks hooks) {
    firth_rebuild *r = FIRTH_NEW(scratch, firth_rebuild);
    firth_outline outline = firth_outline_graph(scratch, from);
    *r = (firth_rebuild){.from = from,
                         .to = to,
                         .scratch = scratch,
                         .hooks = hooks,
                         .outline = outline,
                         .liveness = firth_find_liveness(scratch, from, outline),
                         .map = FIRTH_NEW_ARRAY(scratch, firth_node *, from->nodes.count),
                         .bundles = FIRTH_NEW_ARRAY(scratch, firth_nodes, from->nodes.count)};
    if (hooks.prepare) hooks.prepare(r);
    return r;
}

static const firth_graph *run_round(firth_arena *arena, const firth_graph *g, firth_hooks hooks,
                                    bool *changed) {
    firth_arena *scratch = firth_child_arena(arena);
    firth_graph *next = firth_new_graph(arena, g->name, g->location);
    firth_rebuild *r = firth_start_rebuild(scratch, g, next, hooks);
    firth_copy_span(r, (firth_span){1, g->nodes.count});
    *changed = r->changed || next->nodes.count != g->nodes.count;
    firth_release(scratch);
    return next;
}

/* Only the last two graphs are kept, each in an arena of its own. */
static const firth_graph *rewrite(const firth_graph *g, firth_hooks hooks, int most_rounds) {
    firth_arena *home = g->arena;
    firth_arena *spaces[2] = {firth_child_arena(home), firth_child_arena(home)};
    bool changed = true;
    for (int round = 0; changed && round < most_rounds; round++) {
        firth_release(spaces[round % 2]);
        g = run_round(spaces[round % 2], g, hooks, &changed);
    }
    g = run_round(home, g, (firth_hooks){0}, &changed);
    firth_release(spaces[0]);
    firth_release(spaces[1]);
    return g;
}

const firth_graph *firth_rewrite_once(const firth_graph *g, firth_hooks hooks) {
    return rewrite(g, hooks, 1);
}

/* Rounds are needed about as many as control is deep. The cap keeps the time linear. */
const firth_graph *firth_rewrite_fully(const firth_graph *g, firth_hooks hooks) {
    enum { MOST_ROUNDS = 40 };
    return rewrite(g, hooks, MOST_ROUNDS);
}
