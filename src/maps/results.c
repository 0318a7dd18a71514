/* Adoption: in  t = f(x); y = t;  where y is a result, or a spare array that a loop is about to
 * swap in, f writes y and t's readers read that. */
#include "maps/maps.h"

#include <string.h>

/* The step that copies one array whole into another, or NULL. */
static const firth_step *whole_copy(firth_code *c, firth_step *step) {
    firth_box box = firth_open_box(c, step);
    if (!box.loops.count || box.body.count != 1 || !firth_fills_array(c, box)) return NULL;
    const firth_node *target = box.body.items[0]->target, *value = box.body.items[0]->value;
    if (value->op != FIRTH_LOAD || value->input_count != target->input_count) return NULL;
    for (int axis = 0; axis < value->input_count; axis++)
        if (value->inputs[axis] != target->inputs[axis] ||
            !firth_is_constant(
                firth_minus(c, value->variable->extents[axis], target->variable->extents[axis]), 0))
            return NULL;
    return box.body.items[0];
}

/* Places in a block, counted from 1. */
typedef struct survey {
    firth_map declared, last_used, last_changed;
} survey;

static void set_place(firth_map *places, firth_variables variables, int place) {
    FIRTH_EACH (variable, variables)
        firth_set_tally(places, *variable, place);
}

static void note_step(firth_code *c, survey *s, firth_block block, int at) {
    firth_block one = firth_slice(block, at, at + 1);
    firth_step *step = block.items[at];
    if (step->kind == FIRTH_STEP_DECLARE) {
        set_place(&s->declared, (firth_variables){&step->variable, 1, 1}, at + 1);
        return;
    }
    set_place(&s->last_used, firth_named_in(c, one), at + 1);
    set_place(&s->last_changed, firth_changed_in(c, one), at + 1);
}

/* The spare must be idle from the source's declaration on, and stay as it is until the last use. */
static bool is_free_spare(firth_code *c, const survey *before, const survey *whole,
                          firth_block block, int at, const firth_step *copy) {
    const firth_variable *spare = copy->target->variable, *source = copy->value->variable;
    if (!spare->ring || firth_tally(&before->declared, spare) ||
        firth_tally(&before->last_used, spare) > firth_tally(&before->declared, source))
        return false;
    int last = firth_tally(&whole->last_used, source);
    return !firth_is_among(firth_changed_in(c, firth_slice(block, at + 1, last)), spare);
}

static firth_block adopt_in(firth_code *c, firth_block block) {
    firth_map none = {.arena = c->arena};
    survey whole = {none, none, none}, before = whole;
    for (int at = 0; at < block.count; at++)
        note_step(c, &whole, block, at);
    firth_rewriter r = firth_new_rewriter(c);
    bool *is_dropped = FIRTH_NEW_ARRAY(c->arena, bool, block.count + 1);
    for (int at = 0; at < block.count; note_step(c, &before, block, at++)) {
        const firth_step *copy = whole_copy(c, block.items[at]);
        firth_variable *source = copy ? copy->value->variable : NULL,
                       *target = copy ? copy->target->variable : NULL;
        if (!copy || source->role != FIRTH_TEMPORARY || source->ring ||
            firth_get(&r.renamed, source) || !firth_tally(&before.declared, source) ||
            firth_tally(&whole.last_changed, source) > at)
            continue;
        bool is_result = target->role == FIRTH_OUTPUT && firth_tally(&before.declared, target);
        if (!is_result && !is_free_spare(c, &before, &whole, block, at, copy)) continue;
        firth_put(&r.renamed, source, target);
        is_dropped[at + 1] = true;
        is_dropped[firth_tally(&before.declared, target->ring ? source : target)] = true;
        if (!target->ring)
            memcpy((void *)target->extents, (void *)source->extents, sizeof source->extents);
    }
    firth_block kept = {0};
    for (int at = 0; at < block.count; at++) {
        if (is_dropped[at + 1]) continue;
        firth_step *step = firth_add_step(c, &kept, *block.items[at]);
        if (!firth_is_plan_control(step)) continue;
        step->body = adopt_in(c, step->body);
        step->other = adopt_in(c, step->other);
    }
    return r.renamed.count ? firth_rewrite_block(&r, kept) : kept;
}

void firth_adopt_results(firth_maps *m) {
    m->code->body = adopt_in(m->code, m->code->body);
}
