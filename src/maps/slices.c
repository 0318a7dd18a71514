/* Slices: a long sum with few results, such as a convolution's gradient for its weights, is first
 * taken for each trip of its outermost loop:
 *
 *     each c: y[c] = sum over n, p of f(n, p, c)
 *
 * becomes
 *
 *     each n, c: part[n][c] = sum over p of f(n, p, c)
 *     each c: y[c] = sum over n of part[n][c]
 *
 * Threads can then share the slices, and a slice's operands stay in the cache. */
#include "maps/maps.h"

enum {
    FEWEST_SLICES = 4,
    FEWEST_TERMS = 64,           /* in a slice */
    MOST_RESULTS_FOR_A_TERM = 32 /* of a slice, beyond which storing the parts costs too much */
};

/* The step of the nest's body, if that only adds to a scalar. */
static const firth_step *find_addition(firth_code *c, firth_box terms) {
    const firth_step *step = terms.body.count == 1 ? terms.body.items[0] : NULL;
    bool adds = step && step->kind == FIRTH_STEP_ASSIGN && !step->target->input_count &&
                firth_is_floating(step->target->type) && step->value->op == FIRTH_ADD &&
                step->value->inputs[0] == step->target &&
                !firth_uses(c, step->value->inputs[1], step->target->variable);
    return adds ? step : NULL;
}

static bool is_worth_slicing(const firth_maps *m, firth_box box, firth_box terms) {
    firth_code *c = m->code;
    firth_block inner = firth_slice(terms.loops, 1, terms.loops.count);
    double each = firth_typical_count(inner);
    if (box.loops.count >= FIRTH_MAX_RANK || each < FEWEST_TERMS ||
        firth_typical_count(firth_slice(terms.loops, 0, 1)) < FEWEST_SLICES ||
        firth_typical_count(box.loops) > MOST_RESULTS_FOR_A_TERM * each)
        return false;
    firth_nodes elements = firth_elements_read(c, terms.body);
    FIRTH_EACH (element, elements)
        if (firth_is_weight(m, (*element)->variable)) return false;
    return true;
}

/* Does the nest need nothing that the box sets, but for its indices and the total? */
static bool stands_alone(firth_code *c, firth_box box, firth_step *nest, const firth_node *total) {
    firth_block one = firth_single(c, nest);
    firth_variables changed = firth_changed_in(c, box.body), named = firth_named_in(c, one);
    FIRTH_EACH (variable, named)
        if ((*variable)->role != FIRTH_INDEX && *variable != total->variable &&
            firth_is_among(changed, *variable))
            return false;
    return !firth_uses_any(c, nest->end, firth_indices_of(c, box.loops));
}

/* Adds the map of the parts, and returns the one for the indices of the box and the slice. */
static firth_node *add_parts(firth_code *c, firth_box box, firth_box terms, firth_node *total,
                             firth_block *block) {
    firth_box parts = {.location = box.location};
    firth_rewriter r = firth_new_rewriter(c);
    firth_block loops = firth_slice(terms.loops, 0, 1), steps = {0};
    firth_add_steps(c, &loops, box.loops);
    firth_node *extents[FIRTH_MAX_RANK], *own[FIRTH_MAX_RANK], *at[FIRTH_MAX_RANK];
    for (int axis = 0; axis < loops.count; axis++) {
        const firth_step *loop = loops.items[axis];
        extents[axis] = loop->end;
        at[axis] = firth_index_of(c, loop);
        own[axis] = firth_extend_box(c, &parts, loop->variable->name, loop->end);
        firth_replace(&r, loop->variable, own[axis]);
    }
    firth_variable *array = firth_new_buffer(c, "parts", total->type, loops.count, extents);
    array->is_laid_out = true;
    terms.loops = firth_slice(terms.loops, 1, terms.loops.count);
    firth_add_assign(c, &steps, total, firth_number(c->pool, total->type, 0));
    firth_add_box(c, &steps, terms);
    firth_add_assign(c, &steps, firth_element(c, array, own), total);
    parts.body = firth_instantiate_body(&r, steps);
    firth_add_declare(c, block, array);
    firth_add_box(c, block, parts);
    return firth_element(c, array, at);
}

static void slice_box(firth_maps *m, firth_step *step, firth_block *block) {
    firth_code *c = m->code;
    firth_box box = firth_open_box(c, step);
    firth_block body = {0};
    FIRTH_EACH (each, box.body) {
        firth_box terms = firth_open_nest(c, *each);
        const firth_step *addition = terms.loops.count > 1 ? find_addition(c, terms) : NULL;
        if (!addition || !is_worth_slicing(m, box, terms) ||
            !firth_is_non_negative(c, (firth_block){0}, (*each)->end) ||
            !stands_alone(c, box, *each, addition->target)) {
            FIRTH_PUSH(c->arena, body, *each);
            continue;
        }
        firth_node *total = addition->target, *part = add_parts(c, box, terms, total, block);
        firth_step *slices = firth_add_step(c, &body, *terms.loops.items[0]);
        slices->body = (firth_block){0};
        firth_add_step(c, &slices->body, *addition)->value =
            firth_binary(c->pool, FIRTH_ADD, total, part);
        firth_remark(m, box.location, "a long sum is taken in slices");
    }
    box.body = body;
    firth_add_box(c, block, box);
}

void firth_slice_sums(firth_maps *m) {
    if (!m->exact && !m->is_small) m->code->body = firth_rewrite_boxes(m, m->code->body, slice_box);
}
