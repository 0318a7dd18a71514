/* Unroll and jam: several trips of an outer loop go through its inner loops together. */
#include "loops/realise/realise.h"

#include "ir/polynomial.h"

static bool is_same_control(const firth_step *a, const firth_step *b) {
    if (a->kind != b->kind) return false;
    if (a->kind == FIRTH_STEP_IF) return a->value == b->value;
    /* Such a while loop may go on after its own lanes are done. */
    if (a->kind == FIRTH_STEP_WHILE) return a->style.is_independent && b->style.is_independent;
    return a->kind == FIRTH_STEP_FOR && a->begin == b->begin && a->end == b->end &&
           a->stride == b->stride;
}

static bool can_fuse(int count, const firth_block *copies, int at) {
    for (int i = 0; i < count; i++)
        if (!is_same_control(copies[0].items[at], copies[i].items[at])) return false;
    return true;
}

static firth_step *fuse(firth_code *c, int count, const firth_block *copies, int at) {
    firth_step *fused = firth_copy_step(c, copies[0].items[at]);
    firth_block *bodies = FIRTH_NEW_ARRAY(c->arena, firth_block, count);
    firth_block *others = FIRTH_NEW_ARRAY(c->arena, firth_block, count);
    for (int i = 0; i < count; i++) {
        const firth_step *step = copies[i].items[at];
        bodies[i] = step->variable == fused->variable
                        ? step->body
                        : firth_substitute_block(c, step->body, step->variable,
                                                 firth_value_of(c, fused->variable));
        others[i] = step->other;
        if (step->kind == FIRTH_STEP_WHILE)
            fused->value = firth_either(c, fused->value, step->value);
    }
    fused->body = firth_interleave(c, count, bodies);
    fused->other = firth_interleave(c, count, others);
    return fused;
}

/* The C compiler shares the loads that copies repeat, but not their prefetches. */
static void add_copy(firth_code *c, firth_block *block, firth_block copy) {
    FIRTH_EACH (step, copy) {
        bool repeats = false;
        for (int i = 0; firth_is_prefetch(*step) && i < block->count; i++)
            repeats |= block->items[i]->value == (*step)->value;
        if (!repeats) FIRTH_PUSH(c->arena, *block, *step);
    }
}

firth_block firth_interleave(firth_code *c, int count, const firth_block *copies) {
    int length = copies[0].count, done = 0;
    for (int i = 0; i < count; i++)
        if (copies[i].count != length) length = 0;
    firth_block result = {0};
    for (int at = 0; at < length; at++) {
        if (!can_fuse(count, copies, at)) continue;
        for (int i = 0; i < count; i++)
            add_copy(c, &result, firth_slice(copies[i], done, at));
        FIRTH_PUSH(c->arena, result, fuse(c, count, copies, at));
        done = at + 1;
    }
    for (int i = 0; i < count; i++)
        add_copy(c, &result, firth_slice(copies[i], done, copies[i].count));
    return result;
}

firth_block *firth_add_strided(firth_code *c, firth_block *block, const firth_step *model,
                               firth_node **begin, int stride, firth_node **index) {
    firth_node *trips =
        firth_greatest(c, firth_minus(c, model->end, model->begin), firth_index(c, 0));
    firth_node *first = *index = *begin;
    *begin =
        firth_plus(c, model->begin,
                   firth_scale(c, firth_divide_down(c, trips, firth_index(c, stride)), stride));
    const firth_node *length = firth_minus(c, *begin, first);
    if (length->op == FIRTH_CONSTANT && length->constant.integer <= stride)
        return length->constant.integer ? block : NULL;
    firth_step *loop = firth_add_for(c, block, model->variable->name, first, *begin);
    loop->location = model->location;
    loop->stride = stride;
    *index = firth_value_of(c, loop->variable);
    return &loop->body;
}

void firth_add_tail(firth_code *c, const firth_step *loop, firth_node *begin, firth_block *block) {
    if (firth_is_constant(firth_less(c, begin, loop->end), false)) return;
    firth_step *tail = firth_add_step(c, block, *loop);
    tail->begin = begin;
    tail->value = NULL;
    tail->style = (firth_style){0};
}

void firth_jam(firth_code *c, const firth_step *loop, int copies, firth_block *block) {
    firth_variables own = firth_scalars_set_in(c, loop->body);
    firth_node *begin = loop->begin, *index;
    firth_block *body = firth_add_strided(c, block, loop, &begin, copies, &index);
    firth_block *trips = FIRTH_NEW_ARRAY(c->arena, firth_block, copies);
    for (int i = 0; i < copies && body; i++) {
        firth_rewriter r = firth_new_rewriter(c);
        firth_rename_all(&r, own);
        firth_replace(&r, loop->variable, firth_offset(c, index, i));
        trips[i] = firth_rewrite_block(&r, loop->body);
    }
    if (body) firth_add_steps(c, body, firth_interleave(c, copies, trips));
    firth_add_tail(c, loop, begin, block);
}
