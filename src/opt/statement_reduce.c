/* Reductions: in s = s + f, s = c ? s + f : s or m = m < f ? f : m, the old value of the target
 * reaches the new one through a single kind of operation, and f does not use it. Whether partial
 * values have other readers is for the dependences to show. */
#include "opt/normalise.h"

#include "ir/polynomial.h"
#include "ir/walk.h"

typedef struct matcher {
    firth_code *code;
    firth_node *target;
    firth_combiner combiner;
    firth_map seen; /* a failure ends the match, so all of these have passed */
} matcher;

static bool uses_target(const matcher *m, firth_node *node) {
    return firth_reads(m->code, node, m->target);
}

static bool agrees(matcher *m, firth_combiner combiner) {
    if (!m->combiner) m->combiner = combiner;
    return combiner && m->combiner == combiner;
}

/* How `node` takes in its other inputs, seen from input `at`. */
static firth_combiner combiner_of(const firth_node *node, int at) {
    switch (node->op) {
    case FIRTH_ADD: return FIRTH_SUM;
    case FIRTH_SUBTRACT: return at == 0 ? FIRTH_SUM : FIRTH_NO_COMBINER;
    case FIRTH_MULTIPLY: return FIRTH_PRODUCT;
    case FIRTH_MIN: return FIRTH_LEAST;
    case FIRTH_MAX: return FIRTH_GREATEST;
    case FIRTH_AND: return FIRTH_ALL_BITS;
    case FIRTH_OR: return FIRTH_ANY_BITS;
    case FIRTH_XOR: return FIRTH_ODD_BITS;
    case FIRTH_MATH:
        if (node->function == FIRTH_MATH_FMA && at == 2) return FIRTH_SUM;
        if (node->function == FIRTH_MATH_FMIN) return FIRTH_FMIN;
        return node->function == FIRTH_MATH_FMAX ? FIRTH_FMAX : FIRTH_NO_COMBINER;
    default: return FIRTH_NO_COMBINER;
    }
}

static bool accumulates(matcher *m, firth_node *node);

static bool select_accumulates(matcher *m, const firth_node *select) {
    firth_node *test = select->inputs[0], *taken = select->inputs[1], *kept = select->inputs[2];
    if (!uses_target(m, test)) return accumulates(m, taken) && accumulates(m, kept);
    if ((test->op != FIRTH_LT && test->op != FIRTH_LE) || uses_target(m, taken)) return false;
    if (test->inputs[0] == kept && test->inputs[1] == taken)
        return agrees(m, FIRTH_GREATEST) && accumulates(m, kept);
    return test->inputs[0] == taken && test->inputs[1] == kept && agrees(m, FIRTH_LEAST) &&
           accumulates(m, kept);
}

static bool accumulates(matcher *m, firth_node *node) {
    if (node == m->target || firth_get(&m->seen, node)) return true;
    firth_put(&m->seen, node, node);
    if (node->op == FIRTH_SELECT) return select_accumulates(m, node);
    if (node->op == FIRTH_CONVERT) {
        /* As in `float s; s += 0.5 * x`. */
        firth_type from = node->inputs[0]->type, own = m->target->type;
        bool is_wide_enough = firth_type_size(node->type) >= firth_type_size(own);
        if (firth_is_floating(from) && firth_is_floating(node->type))
            return is_wide_enough && accumulates(m, node->inputs[0]);
        return firth_is_integer(from) && firth_is_integer(node->type) && is_wide_enough &&
               agrees(m, FIRTH_SUM) && accumulates(m, node->inputs[0]);
    }
    int at = -1;
    for (int i = 0; i < node->input_count; i++) {
        if (!uses_target(m, node->inputs[i])) continue;
        if (at >= 0) return false;
        at = i;
    }
    return at >= 0 && agrees(m, combiner_of(node, at)) && accumulates(m, node->inputs[at]);
}

/* With m = m > x ? m : x, a NaN makes m forget all before it, so order matters. Without NaNs it is
 * an ordinary maximum. So that is tried first, and the loop is repeated if it meets one. */
static void add_extreme(firth_code *c, const firth_step *loop, firth_block *block) {
    const firth_step *update = loop->body.items[0];
    firth_node *m = update->target, *test = update->value->inputs[0], *x = update->value->inputs[2];
    firth_node *best = firth_value_of(c, firth_clone_variable(c, m->variable));
    firth_node *has_nan =
        firth_value_of(c, firth_new_variable(c, "has_nan", FIRTH_TEMPORARY, FIRTH_BOOL));
    firth_add_assign(c, block, best, m);
    firth_add_assign(c, block, has_nan, firth_binary(c->pool, FIRTH_NE, m, m));
    firth_step *fast = firth_add_step(c, block, *loop), *slow = firth_copy_step(c, loop);
    fast->body = (firth_block){0};
    firth_add_assign(
        c, &fast->body, best,
        firth_combine(c, test->inputs[0] == x ? FIRTH_GREATEST : FIRTH_LEAST, best, x));
    firth_add_assign(c, &fast->body, has_nan,
                     firth_either(c, has_nan, firth_binary(c->pool, FIRTH_NE, x, x)));
    slow->location = FIRTH_NOWHERE;
    firth_block keep = {0};
    firth_add_assign(c, &keep, m, best);
    firth_add_if(c, block, has_nan, firth_single(c, slow), keep);
}

static bool is_forgetful_extreme(firth_code *c, const firth_step *loop) {
    const firth_step *update =
        loop->kind == FIRTH_STEP_FOR && loop->body.count == 1 ? loop->body.items[0] : NULL;
    if (!update || update->kind != FIRTH_STEP_ASSIGN || update->value->op != FIRTH_SELECT)
        return false;
    firth_node *m = update->target, *test = update->value->inputs[0], *x = update->value->inputs[2];
    if (m->input_count || !firth_is_floating(m->type) || update->value->inputs[1] != m ||
        firth_uses(c, x, m->variable))
        return false;
    firth_nodes loads = firth_loads(c, x);
    /* Down a column, the loop around this one is the better one for lanes. */
    FIRTH_EACH (load, loads) {
        const firth_node *stride = (*load)->input_count
                                       ? firth_slope(c, firth_flat_index(c, *load), loop->variable)
                                       : firth_index(c, 0);
        if (!stride || !(firth_is_constant(stride, 0) || firth_is_constant(stride, 1)))
            return false;
    }
    return (test->op == FIRTH_LT || test->op == FIRTH_LE) &&
           ((test->inputs[0] == x && test->inputs[1] == m) ||
            (test->inputs[0] == m && test->inputs[1] == x));
}

firth_block firth_order_extremes(firth_code *c, firth_block block) {
    firth_block result = {0};
    FIRTH_EACH (step, block) {
        if (is_forgetful_extreme(c, *step)) {
            add_extreme(c, *step, &result);
            continue;
        }
        firth_step *copy = firth_add_step(c, &result, **step);
        copy->body = firth_order_extremes(c, copy->body);
        copy->other = firth_order_extremes(c, copy->other);
    }
    return result;
}

firth_block firth_find_reductions(firth_code *c, firth_block block, bool regroup_floats) {
    firth_block result = {0};
    FIRTH_EACH (step, block) {
        firth_step *copy = firth_add_step(c, &result, **step);
        if (copy->kind == FIRTH_STEP_ASSIGN) {
            matcher m = {c, copy->target, FIRTH_NO_COMBINER, {.arena = c->arena}};
            bool may_regroup = regroup_floats || !firth_is_floating(copy->target->type);
            copy->combiner =
                may_regroup && accumulates(&m, copy->value) ? m.combiner : FIRTH_NO_COMBINER;
            /* A part of a product easily overflows where the whole does not. */
            if (copy->combiner == FIRTH_PRODUCT && firth_is_floating(copy->target->type))
                copy->combiner = FIRTH_NO_COMBINER;
        }
        copy->body = firth_find_reductions(c, copy->body, regroup_floats);
        copy->other = firth_find_reductions(c, copy->other, regroup_floats);
    }
    return result;
}
