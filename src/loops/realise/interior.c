/* The interior of a loop. In
 *
 *     for i in [0, n): y[i] = x[max(i - 1, 0)] + x[(i + 1) % n];
 *
 * the trips [1, n - 1) are plainly x[i - 1] + x[i + 1], which vectors can load whole. The few trips
 * at either end keep the general form. */
#include "loops/realise/realise.h"

#include "ir/polynomial.h"

#include <stdlib.h>

typedef struct interior {
    const firth_lanes *lanes;
    firth_variables changed; /* in the body */
    firth_node *begin, *end;
} interior;

/* Is this a ramp that is zero only near an end of the loop? */
static bool is_border(const interior *in, firth_node *ramp) {
    firth_code *c = in->lanes->code;
    int64_t slope;
    if (!firth_as_ramp(in->lanes, ramp, &slope) || (slope != 1 && slope != -1)) return false;
    if (firth_reads_memory(c, ramp) || firth_uses_any(c, ramp, in->changed)) return false;
    double distance = (double)llabs(firth_typical(ramp) / 2) * 2;
    return distance > 0.6 * (double)llabs(in->lanes->index->typical);
}

static void keep_non_negative(interior *in, firth_node *ramp) {
    firth_code *c = in->lanes->code;
    firth_variable *index = in->lanes->index;
    firth_node *rest = firth_without_traps(c, firth_substitute(c, ramp, index, firth_index(c, 0)));
    if (firth_is_constant(firth_slope(c, ramp, index), 1))
        in->begin = firth_greatest(c, in->begin, firth_scale(c, rest, -1));
    else
        in->end = firth_least(c, in->end, firth_offset(c, rest, 1));
}

/* Narrows the interior so that `difference op 0` has one value there, and returns that. */
static bool settle(interior *in, firth_op op, firth_node *difference) {
    firth_code *c = in->lanes->code;
    if (firth_typical(difference) > 0) {
        keep_non_negative(in, firth_offset(c, difference, op == FIRTH_LT ? 0 : -1));
        return op == FIRTH_NE;
    }
    keep_non_negative(in, firth_offset(c, firth_scale(c, difference, -1), op == FIRTH_LE ? 0 : -1));
    return op != FIRTH_EQ;
}

static firth_node *unwrap(interior *in, firth_node *remainder) {
    firth_code *c = in->lanes->code;
    firth_node *value = firth_widen(c, remainder->inputs[0], NULL),
               *period = firth_widen(c, remainder->inputs[1], NULL);
    int64_t length = firth_typical(period), turns = length > 0 ? firth_typical(value) / length : -1;
    if (firth_varies(in->lanes, period) || turns < 0 || turns > 2) return remainder;
    value = firth_minus(c, value, firth_scale(c, period, turns));
    firth_node *room = firth_offset(c, firth_minus(c, period, value), -1);
    if (!is_border(in, value) || !is_border(in, room)) return remainder;
    keep_non_negative(in, value);
    keep_non_negative(in, room);
    return firth_narrow(c->pool, remainder->type, value);
}

static firth_node *simplify(firth_rewriter *r, firth_node *node) {
    interior *in = r->data;
    firth_code *c = r->code;
    bool is_choice = node->op == FIRTH_MIN || node->op == FIRTH_MAX;
    if (!is_choice && !firth_is_comparison(node) && node->op != FIRTH_REMAINDER) return node;
    firth_type type = node->inputs[0]->type;
    bool is_equality = node->op == FIRTH_EQ || node->op == FIRTH_NE;
    if (!firth_is_integer(type) || (type == FIRTH_U64 && !is_equality)) return node;
    if (firth_width_of(c, node)) return node;
    if (node->op == FIRTH_REMAINDER) return unwrap(in, node);
    firth_node *difference = firth_minus(c, firth_widen(c, node->inputs[0], NULL),
                                         firth_widen(c, node->inputs[1], NULL));
    if (!is_border(in, difference)) return node;
    if (!is_choice) return firth_truth(c, settle(in, node->op, difference));
    bool is_less = settle(in, firth_typical(difference) > 0 ? FIRTH_LT : FIRTH_LE, difference);
    return node->inputs[is_less == (node->op == FIRTH_MIN) ? 0 : 1];
}

firth_step *firth_find_interior(const firth_lanes *lanes, const firth_step *loop,
                                firth_block *before, firth_block *after) {
    firth_code *c = lanes->code;
    interior in = {lanes, firth_changed_in(c, loop->body), loop->begin, loop->end};
    firth_rewriter r = firth_new_rewriter(c);
    r.finish = simplify;
    r.data = &in;
    firth_step *middle = firth_copy_step(c, loop), *head = firth_copy_step(c, loop);
    middle->body = firth_rewrite_block(&r, loop->body);
    if (in.begin != loop->begin) {
        head->end = firth_least(c, in.begin, loop->end);
        firth_add_tail(c, head, loop->begin, before);
    }
    if (in.end != loop->end) firth_add_tail(c, loop, firth_greatest(c, in.begin, in.end), after);
    middle->begin = in.begin;
    middle->end = in.end;
    return middle;
}
