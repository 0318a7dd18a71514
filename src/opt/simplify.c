/* Simplification. The builder folds and numbers values and the walk drops what is dead; this file
 * removes control. A branch, loop or fork whose course is known becomes straight code, and
 *
 *   if (x > m) m = x;    becomes    m = Select(m < x, x, m)
 *
 * where both sides are cheap and safe to compute. Repeats until nothing changes. */
#include "opt/passes.h"
#include "opt/sink.h"

enum { MOST_SPECULATED_NODES = 64 };

static bool is_safe_and_cheap(const firth_node *node) {
    if (node->op == FIRTH_MATH) return node->function < FIRTH_MATH_FMOD;
    if (node->op == FIRTH_CONVERT)
        return !firth_is_floating(node->inputs[0]->type) || !firth_is_integer(node->type);
    if (node->op == FIRTH_IF || node->op == FIRTH_PHI) return !node->is_loop && !node->rank;
    return firth_is_arithmetic(node) && !node->control;
}

static bool may_speculate(const firth_rebuild *r, const firth_construct *c) {
    int cost = 0;
    for (int id = c->whole.first; id < c->whole.end; id++) {
        const firth_node *node = firth_old_node(r, id);
        if (!firth_is_live(r, id) || node->op == FIRTH_CONSTANT) continue;
        cost += !firth_is_within(c->phis, node);
        if (!is_safe_and_cheap(node) || cost > MOST_SPECULATED_NODES) return false;
    }
    return true;
}

static void select_phi(firth_rebuild *r, const firth_construct *c, const firth_node *phi) {
    firth_node *inputs[3] = {firth_mapped(r, c->test->inputs[0])};
    inputs[1] = firth_mapped(r, phi->inputs[0]);
    inputs[2] = firth_mapped(r, phi->inputs[1]);
    firth_node select = *phi;
    select.op = FIRTH_SELECT;
    select.input_count = 3;
    r->map[phi->id] = firth_clone(r, &select, inputs);
    r->liveness.is_live[phi->id] = false;
    r->changed = true;
}

static bool is_known_before(const firth_construct *c, const firth_node *node) {
    return node->op == FIRTH_CONSTANT || !firth_is_within(c->whole, node);
}

/* Even in a branch that stays, a choice between values from before it needs no Phi. */
static void select_phis(firth_rebuild *r, const firth_construct *c, bool is_speculated) {
    for (int id = c->phis.first; id < c->phis.end; id++) {
        const firth_node *phi = firth_old_node(r, id);
        if (!firth_is_live(r, id) || phi->rank) continue;
        if (is_speculated || (is_known_before(c, firth_input(r, phi, 0)) &&
                              is_known_before(c, firth_input(r, phi, 1))))
            select_phi(r, c, phi);
    }
}

static bool simplify_branch(firth_rebuild *r, const firth_construct *c) {
    const firth_node *condition = firth_mapped(r, c->test->inputs[0]);
    if (condition->op == FIRTH_CONSTANT) {
        int side = condition->constant.integer ? 0 : 1;
        firth_copy_span(r, c->parts[side]);
        firth_scatter(r, c, firth_gather(r, c, side));
        return true;
    }
    bool is_speculated = may_speculate(r, c);
    for (int side = 0; is_speculated && side < 2; side++)
        firth_copy_span(r, c->parts[side]);
    select_phis(r, c, is_speculated);
    return is_speculated || firth_sink_write(r, c);
}

static bool makes_no_trip(firth_rebuild *r, const firth_construct *c) {
    if (c->kind == FIRTH_IS_LOOP) return firth_is_constant(firth_input(r, c->test, 0), 0);
    const firth_node *begin = firth_mapped(r, c->head->inputs[0]);
    const firth_node *end = firth_mapped(r, c->head->inputs[1]);
    if (begin->op != FIRTH_CONSTANT || end->op != FIRTH_CONSTANT) return begin == end;
    return end->constant.integer <= begin->constant.integer;
}

static bool simplify_loop(firth_rebuild *r, const firth_construct *c) {
    if (!makes_no_trip(r, c)) return false;
    firth_scatter(r, c, firth_gather(r, c, 0));
    firth_copy_span(r, c->parts[FIRTH_HEADER]);
    return true;
}

static bool simplify_construct(firth_rebuild *r, const firth_construct *c) {
    bool is_copied = c->kind == FIRTH_IS_BRANCH ? simplify_branch(r, c) : simplify_loop(r, c);
    r->changed |= is_copied;
    return is_copied;
}

const firth_graph *firth_simplify(const firth_graph *g) {
    return firth_rewrite_fully(g, (firth_hooks){.node = firth_hold_back_write,
                                                .construct = simplify_construct,
                                                .knows_conditions = true});
}
