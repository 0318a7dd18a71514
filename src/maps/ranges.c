/* What the ranges of loops decide. With d in [0, 64), (64 * h + d) / 64 is h, so a reshape that
 * undoes another leaves no trace; and a border test that cannot fail goes. */
#include "maps/box.h"

#include "ir/polynomial.h"
#include "opt/normalise.h"

/* Inside a loop, its count is at least 1. */
bool firth_is_non_negative(firth_code *c, firth_block loops, firth_node *value) {
    FIRTH_EACH (loop, loops) {
        if ((*loop)->end->op == FIRTH_CONSTANT || !firth_is_constant((*loop)->begin, 0)) continue;
        const firth_node *excess = firth_minus(c, value, (*loop)->end);
        if (excess->op == FIRTH_CONSTANT && excess->constant.integer >= -1) return true;
    }
    firth_polynomial sum = firth_polynomial_of(c, value);
    FIRTH_EACH (term, sum) {
        if (term->coefficient < 0) return false;
        for (int i = 0; i < term->degree; i++) {
            const firth_node *atom = term->atoms[i];
            if (atom->op != FIRTH_LOAD || atom->variable->role != FIRTH_ARGUMENT ||
                !atom->variable->is_size)
                return false;
        }
    }
    return true;
}

firth_node *firth_extreme_over(firth_code *c, firth_block loops, firth_node *value, int sign) {
    for (int i = loops.count - 1; i >= 0; i--) {
        const firth_step *loop = loops.items[i];
        if (!firth_uses(c, value, loop->variable)) continue;
        firth_node *slope = firth_slope(c, value, loop->variable);
        if (!slope) return NULL;
        bool rises = firth_is_non_negative(c, loops, slope);
        if (!rises && !firth_is_non_negative(c, loops, firth_scale(c, slope, -1))) return NULL;
        value =
            firth_substitute(c, value, loop->variable,
                             rises == (sign > 0) ? firth_offset(c, loop->end, -1) : loop->begin);
    }
    return value;
}

/* Data may be anywhere in the range of i64, where a difference could wrap. */
static bool is_index_arithmetic(firth_code *c, firth_node *node) {
    enum { LARGEST_COEFFICIENT = 1 << 30 };
    firth_nodes loads = firth_loads(c, node);
    FIRTH_EACH (load, loads)
        if ((*load)->variable->role != FIRTH_INDEX && !(*load)->variable->is_size) return false;
    firth_polynomial sum = firth_polynomial_of(c, node);
    FIRTH_EACH (term, sum)
        if (term->coefficient > LARGEST_COEFFICIENT || term->coefficient < -LARGEST_COEFFICIENT)
            return false;
    return true;
}

static bool stays_non_negative(firth_code *c, firth_block loops, firth_node *value) {
    firth_node *least = firth_extreme_over(c, loops, value, -1);
    return least && firth_is_non_negative(c, loops, least);
}

static bool stays_below(firth_code *c, firth_block loops, firth_node *value, firth_node *bound) {
    return stays_non_negative(c, loops, firth_offset(c, firth_minus(c, bound, value), -1));
}

/* The quotient, if the ranges make it a polynomial. Otherwise NULL. */
static firth_node *plain_quotient(firth_code *c, firth_block loops, firth_node *dividend,
                                  firth_node *divisor) {
    firth_node *whole = firth_quotient(c, dividend, divisor);
    firth_node *rest = firth_minus(c, dividend, firth_times(c, whole, divisor));
    firth_node *least = firth_extreme_over(c, loops, rest, -1);
    if (least && least->op == FIRTH_CONSTANT && divisor->op == FIRTH_CONSTANT) {
        whole = firth_plus(c, whole, firth_divide_down(c, least, divisor));
        rest = firth_minus(c, dividend, firth_times(c, whole, divisor));
    }
    return stays_non_negative(c, loops, rest) && stays_below(c, loops, rest, divisor) ? whole
                                                                                      : NULL;
}

static firth_node *settle_quotient(firth_code *c, firth_block loops, firth_node *dividend,
                                   firth_node *divisor) {
    firth_node *plain = plain_quotient(c, loops, dividend, divisor);
    if (plain) return plain;
    /* With x < n, (n * g + x) / (4 * n) is g / 4. */
    FIRTH_EACH (loop, loops) {
        firth_node *factor = firth_slope(c, dividend, (*loop)->variable);
        if (!factor || firth_typical(factor) < 2 || !firth_is_non_negative(c, loops, factor))
            continue;
        firth_node *other = firth_quotient(c, divisor, factor);
        plain = firth_times(c, other, factor) == divisor
                    ? plain_quotient(c, loops, dividend, factor)
                    : NULL;
        if (plain) return settle_quotient(c, loops, plain, other);
    }
    firth_node *whole = firth_quotient(c, dividend, divisor);
    firth_node *rest = firth_minus(c, dividend, firth_times(c, whole, divisor));
    if (rest->op == FIRTH_FLOOR_DIVIDE)
        return firth_plus(
            c, whole,
            firth_divide_down(c, rest->inputs[0], firth_times(c, rest->inputs[1], divisor)));
    return firth_plus(c, whole, firth_divide_down(c, rest, divisor));
}

static firth_node *settle(firth_rewriter *r, firth_node *node) {
    firth_code *c = r->code;
    firth_block loops = *(const firth_block *)r->data;
    bool compares = node->op == FIRTH_LT || node->op == FIRTH_LE;
    if (node->op == FIRTH_NARROW && is_index_arithmetic(c, node->inputs[0]))
        return firth_narrow(c->pool, node->type, firth_canonical(c, node->inputs[0]));
    if (!compares && node->op != FIRTH_FLOOR_DIVIDE) return node;
    firth_node *left = node->inputs[0], *right = node->inputs[1];
    if (left->type != FIRTH_I64 || !is_index_arithmetic(c, left) ||
        !is_index_arithmetic(c, right) || !firth_uses_any(c, node, firth_indices_of(c, loops)))
        return node;
    if (!compares && right->op == FIRTH_CONSTANT && right->constant.integer <= 0) return node;
    if (!compares) return settle_quotient(c, loops, left, firth_canonical(c, right));
    firth_node *bound = firth_offset(c, right, node->op == FIRTH_LE);
    if (stays_below(c, loops, left, bound)) return firth_truth(c, true);
    return stays_non_negative(c, loops, firth_minus(c, left, bound)) ? firth_truth(c, false) : node;
}

/* Adds a narrower copy of each loop whose index the test bounds. */
static void narrow(firth_code *c, firth_block *loops, firth_node *test) {
    for (int i = 0; test->op == FIRTH_AND && i < 2; i++)
        narrow(c, loops, test->inputs[i]);
    if (!loops->items || (test->op != FIRTH_LT && test->op != FIRTH_LE) ||
        test->inputs[0]->type != FIRTH_I64)
        return;
    firth_node *room =
        firth_offset(c, firth_minus(c, test->inputs[1], test->inputs[0]), -(test->op == FIRTH_LT));
    for (int i = loops->count - 1; i >= 0 && is_index_arithmetic(c, room); i--) {
        firth_step loop = *loops->items[i];
        if (!firth_uses(c, room, loop.variable)) continue;
        const firth_node *slope = firth_slope(c, room, loop.variable);
        firth_node *rest = firth_substitute(c, room, loop.variable, firth_index(c, 0));
        if (!slope || firth_uses_any(c, rest, firth_indices_of(c, *loops))) return;
        if (firth_is_constant(slope, 1))
            loop.begin = firth_greatest(c, loop.begin, firth_scale(c, rest, -1));
        if (firth_is_constant(slope, -1) &&
            firth_is_non_negative(c, *loops, firth_offset(c, firth_minus(c, loop.end, rest), -1)))
            loop.end = firth_offset(c, rest, 1);
        firth_add_step(c, loops, loop);
        return;
    }
}

static firth_block apply_within(firth_code *c, firth_block loops, firth_block block) {
    firth_rewriter r = firth_new_rewriter(c);
    r.finish = settle;
    r.data = &loops;
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        firth_step *step = firth_rewrite_step(&r, *each);
        firth_block inner = firth_slice(loops, 0, loops.count);
        if (step->kind == FIRTH_STEP_FOR) FIRTH_PUSH(c->arena, inner, step);
        if (step->kind == FIRTH_STEP_IF) narrow(c, &inner, step->value);
        step->body = apply_within(c, inner, step->body);
        step->other = apply_within(c, loops, step->other);
        if (step->kind == FIRTH_STEP_IF && step->value->op == FIRTH_CONSTANT)
            firth_add_if(c, &result, step->value, step->body, step->other);
        else
            FIRTH_PUSH(c->arena, result, step);
    }
    return result;
}

firth_block firth_apply_ranges(firth_code *c, firth_block block) {
    return apply_within(c, (firth_block){0}, block);
}

firth_block firth_simplify_box(firth_code *c, firth_block box) {
    firth_map mentions = {.arena = c->arena};
    box = firth_apply_ranges(c, box);
    firth_count_mentions(c, box, &mentions, 1);
    return firth_forward(c, box, &mentions, true);
}
