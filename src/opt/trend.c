#include "opt/trend.h"

enum { MOST_DEPTH = 100, MOST_TREND_NODES = 100, MOST_INCREMENTS = 1000 };

struct firth_hoisted {
    const firth_construct *loop;
    firth_node *value;
};

firth_motion firth_start_motion(firth_rebuild *r) {
    return (firth_motion){
        .rebuild = r,
        .families = firth_find_families(r->scratch, r->from),
        .hoisted = FIRTH_NEW_ARRAY(r->scratch, struct firth_hoisted, r->from->nodes.count)};
}

/* Invariants. */

/* C lets only like types and bytes overlap. Other overlaps are tested for before a kernel runs. */
static bool may_overlap(const firth_parameter *a, const firth_parameter *b) {
    if (a == b) return true;
    if (a->is_restrict || b->is_restrict || (a->is_variable && b->is_variable)) return false;
    if (a->object && a->object == b->object) return false;
    int a_size = firth_type_size(a->type), b_size = firth_type_size(b->type);
    return a_size == 1 || b_size == 1 ||
           (a_size == b_size && firth_is_floating(a->type) == firth_is_floating(b->type));
}

static bool families_may_overlap(const firth_graph *g, firth_family *a, firth_family *b) {
    FIRTH_EACH (x, a->origins) {
        if ((*x)->op != FIRTH_PARAMETER) continue;
        FIRTH_EACH (y, b->origins) {
            if ((*y)->op == FIRTH_PARAMETER &&
                may_overlap(&g->parameters.items[(*x)->index], &g->parameters.items[(*y)->index]))
                return true;
        }
    }
    return false;
}

static bool may_be_overwritten(const firth_motion *m, const firth_node *array) {
    const firth_rebuild *r = m->rebuild;
    for (int id = m->loop->whole.first; id < m->loop->whole.end; id++) {
        const firth_node *node = firth_old_node(r, id);
        if (!firth_is_live(r, id) || (node->op != FIRTH_WRITE && node->op != FIRTH_CALL)) continue;
        for (int i = 0; i < node->input_count; i++) {
            firth_family *written = m->families[node->inputs[i]->id];
            if (written && families_may_overlap(r->from, m->families[array->id], written))
                return true;
        }
    }
    return false;
}

/* The header runs at least once, so what it always does may be done before the loop. */
static bool may_hoist(const firth_motion *m, const firth_node *node) {
    bool always_runs = m->rebuild->outline.owner[node->id] == m->loop &&
                       firth_is_within(m->loop->parts[FIRTH_HEADER], node);
    if (node->op == FIRTH_READ) return always_runs;
    if (!firth_is_arithmetic(node)) return node->op == FIRTH_TABLE;
    return always_runs || (!node->control && !firth_is_floating(node->inputs[0]->type));
}

static firth_node *hoist(firth_motion *m, const firth_node *node, int depth) {
    firth_rebuild *r = m->rebuild;
    node = firth_source(r, node);
    if (node->op == FIRTH_CONSTANT || node->id < m->loop->whole.first) return firth_mapped(r, node);
    struct firth_hoisted *known = &m->hoisted[node->id];
    if (known->loop == m->loop) return known->value;
    *known = (struct firth_hoisted){m->loop, NULL};
    if (depth > MOST_DEPTH || !may_hoist(m, node)) return NULL;
    firth_node *inputs[FIRTH_MAX_RANK + 1];
    for (int i = 0; i < node->input_count; i++)
        if (!(inputs[i] = hoist(m, node->inputs[i], depth + 1))) return NULL;
    if (node->op == FIRTH_READ && may_be_overwritten(m, node->inputs[0])) return NULL;
    return known->value = firth_clone(r, node, inputs);
}

firth_node *firth_invariant(firth_motion *m, const firth_node *node) {
    return hoist(m, node, 0);
}

/* Counters. */

/* Only the overflow of int and wider signed types is undefined. */
static bool never_wraps(const firth_node *node) {
    if (node->op == FIRTH_NARROW) return true;
    if (node->op == FIRTH_CONVERT) return firth_type_holds(node->type, node->inputs[0]->type);
    return node->type == FIRTH_I32 || node->type == FIRTH_I64;
}

/* A step that wraps is taken as the one nearest to zero. */
static void wrap_as(firth_trend *trend, firth_type type) {
    firth_scalar step = {.integer = trend->step.constant};
    firth_type same_width = firth_signed_type(firth_type_size(type));
    trend->step.constant = firth_convert_scalar(same_width, FIRTH_I64, step).integer;
    trend->wraps_as = type;
}

/* If `node` is x plus an invariant, or a conversion of x, adds that to `step` and returns x. */
static const firth_node *peel_increment(firth_motion *m, const firth_node *node,
                                        firth_linear *step) {
    firth_rebuild *r = m->rebuild;
    if (node->op == FIRTH_CONVERT || node->op == FIRTH_NARROW) return firth_input(r, node, 0);
    if (node->op != FIRTH_ADD && node->op != FIRTH_SUBTRACT) return NULL;
    for (int i = 1; i >= (node->op == FIRTH_SUBTRACT); i--) {
        firth_node *amount = firth_invariant(m, node->inputs[i]);
        if (!amount) continue;
        int sign = node->op == FIRTH_ADD ? 1 : -1;
        *step = firth_linear_add(r->to, *step, sign, firth_linear_of(r->to, amount));
        return firth_input(r, node, 1 - i);
    }
    return NULL;
}

static bool follow_counter(firth_motion *m, const firth_node *phi, firth_trend *trend) {
    if (!firth_is_within(m->loop->phis, phi)) return false;
    *trend = (firth_trend){.counter = phi};
    bool is_exact = never_wraps(phi);
    const firth_node *node = firth_input(m->rebuild, phi, 1);
    for (int count = 0; node != phi; count++) {
        if (!node || count == MOST_INCREMENTS || !firth_is_integer(node->type) ||
            firth_type_size(node->type) < firth_type_size(phi->type))
            return false;
        is_exact &= never_wraps(node);
        node = peel_increment(m, node, &trend->step);
    }
    if (!is_exact) wrap_as(trend, phi->type);
    trend->first = firth_mapped(m->rebuild, phi->inputs[0]);
    return true;
}

/* Expressions of counters. */

static firth_linear multiply(firth_graph *g, firth_linear step, firth_node *factor) {
    firth_linear by = firth_linear_of(g, factor), zero = {0};
    if (by.count == 0) return firth_linear_add(g, zero, by.constant, step);
    firth_node *left = firth_linear_node(g, by), *right = firth_linear_node(g, step);
    return firth_linear_of(g, firth_binary(g, FIRTH_MULTIPLY, left, right));
}

static bool derive_step(firth_graph *g, const firth_node *node, const firth_trend *in,
                        firth_linear *step) {
    switch (node->op) {
    case FIRTH_NEGATE: *step = firth_linear_add(g, (firth_linear){0}, -1, in[0].step); return true;
    case FIRTH_ADD: *step = firth_linear_add(g, in[0].step, 1, in[1].step); return true;
    case FIRTH_SUBTRACT: *step = firth_linear_add(g, in[0].step, -1, in[1].step); return true;
    case FIRTH_MULTIPLY: {
        int moving = in[0].counter == NULL;
        *step = multiply(g, in[moving].step, in[!moving].first);
        return in[!moving].counter == NULL;
    }
    default: *step = in[0].step; return node->op == FIRTH_CONVERT || node->op == FIRTH_NARROW;
    }
}

/* Arithmetic on a value that wraps keeps a trend in as many low bits as that value has. */
static void derive_wrapping(const firth_node *node, const firth_trend *in, firth_trend *trend) {
    if (node->op == FIRTH_CONVERT && never_wraps(node)) {
        trend->wraps_as = in[0].wraps_as;
        trend->is_partial = in[0].is_partial;
        return;
    }
    bool wraps = !never_wraps(node);
    firth_type narrowest = node->type;
    for (int i = 0; i < node->input_count; i++) {
        if (!in[i].wraps_as) continue;
        wraps = true;
        if (firth_type_size(in[i].wraps_as) < firth_type_size(narrowest))
            narrowest = in[i].wraps_as;
    }
    if (wraps) wrap_as(trend, narrowest);
    trend->is_partial = narrowest != node->type;
}

static bool follow(firth_motion *m, const firth_node *node, firth_trend *trend, int *budget) {
    node = firth_source(m->rebuild, node);
    if (!firth_is_integer(node->type) || node->rank || --*budget < 0) return false;
    *trend = (firth_trend){.first = firth_invariant(m, node)};
    if (trend->first) return true;
    if (firth_is_merge(node)) return follow_counter(m, node, trend);
    if (!firth_is_arithmetic(node) || node->input_count > 2) return false;
    firth_trend in[2] = {{0}};
    for (int i = 0; i < node->input_count; i++)
        if (!follow(m, node->inputs[i], &in[i], budget)) return false;
    if (!derive_step(m->rebuild->to, node, in, &trend->step)) return false;
    derive_wrapping(node, in, trend);
    trend->counter = in[0].counter ? in[0].counter : in[1].counter;
    trend->first = firth_clone(m->rebuild, node, (firth_node *[]){in[0].first, in[1].first});
    return true;
}

bool firth_find_trend(firth_motion *m, const firth_node *node, firth_trend *trend) {
    int budget = MOST_TREND_NODES;
    return follow(m, node, trend, &budget) && !trend->is_partial;
}
