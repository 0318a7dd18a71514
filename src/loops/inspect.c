/* Inspection. No formula bounds x[index[i]], so the checks run the loops that lead to it, with
 * everything left out but the arithmetic of its subscripts, and keep the least and the greatest. */
#include "loops/group.h"

#include "ir/polynomial.h"

typedef struct slicer {
    firth_code *code;
    const firth_variable *array;
    firth_node *first, *last;
    firth_variables needed; /* scalars and arrays that the slice reads */
    firth_map mentions;     /* in the whole code */
} slicer;

static void need(slicer *s, firth_node *node) {
    if (!node) return;
    firth_nodes loads = firth_loads(s->code, node);
    FIRTH_EACH (load, loads)
        firth_include(s->code, &s->needed, (*load)->variable);
}

static void add_probe(slicer *s, firth_node *element, firth_block *block) {
    firth_code *c = s->code;
    if (!element || element->op != FIRTH_LOAD || element->variable != s->array) return;
    firth_node *index = firth_flat_index(c, element);
    need(s, index);
    firth_add_assign(c, block, s->first, firth_binary(c->pool, FIRTH_MIN, s->first, index))
        ->combiner = FIRTH_LEAST;
    firth_add_assign(c, block, s->last, firth_binary(c->pool, FIRTH_MAX, s->last, index))
        ->combiner = FIRTH_GREATEST;
}

static bool is_probe(const slicer *s, const firth_step *step) {
    return step->target == s->first || step->target == s->last;
}

/* Are the loop's first and last trips enough? */
static bool has_extremes_at_ends(const slicer *s, const firth_step *loop) {
    FIRTH_EACH (step, loop->body) {
        if (!is_probe(s, *step)) return false;
        firth_node *index = (*step)->value->inputs[(*step)->value->inputs[0] == (*step)->target];
        if (!firth_slope(s->code, index, loop->variable)) return false;
    }
    return true;
}

/* Does each trip do the same? A scalar that the loop carries is also named outside it. */
static bool repeats_itself(const slicer *s, const firth_step *loop, const firth_step *original) {
    firth_code *c = s->code;
    firth_variables changed = firth_changed_in(c, loop->body);
    FIRTH_EACH (variable, changed)
        if (firth_mentions_in(c, original->body, *variable) <
                firth_tally(&s->mentions, *variable) &&
            (*variable)->role != FIRTH_INDEX)
            return false;
    return !firth_mentions_in(c, loop->body, loop->variable);
}

static void add_loop(const slicer *s, firth_step *loop, const firth_step *original,
                     firth_block *block) {
    firth_code *c = s->code;
    bool repeats = repeats_itself(s, loop, original);
    if (!repeats && !has_extremes_at_ends(s, loop)) {
        FIRTH_PUSH(c->arena, *block, loop);
        return;
    }
    firth_block ends = firth_substitute_block(c, loop->body, loop->variable, loop->begin);
    if (!repeats)
        firth_add_steps(
            c, &ends,
            firth_substitute_block(c, loop->body, loop->variable, firth_offset(c, loop->end, -1)));
    firth_add_if(c, block, firth_less(c, loop->begin, loop->end), ends, (firth_block){0});
}

static firth_block slice_block(slicer *s, firth_block block) {
    firth_code *c = s->code;
    firth_block slice = {0};
    FIRTH_EACH (each, block) {
        firth_step *step = firth_copy_step(c, *each);
        firth_block probes = {0};
        firth_nodes reads = firth_step_reads(c, step);
        FIRTH_EACH (read, reads)
            add_probe(s, *read, &probes);
        if (step->kind == FIRTH_STEP_ASSIGN) add_probe(s, step->target, &probes);
        step->location = FIRTH_NOWHERE;
        step->body = slice_block(s, step->body);
        step->other = slice_block(s, step->other);
        firth_add_steps(c, step->kind == FIRTH_STEP_WHILE ? &step->other : &slice, probes);

        bool sets_needed = step->kind == FIRTH_STEP_ASSIGN && !step->target->input_count &&
                           firth_is_among(s->needed, step->target->variable);
        if (!sets_needed && !step->body.count && !step->other.count) continue;
        need(s, step->value);
        need(s, step->begin);
        need(s, step->end);
        if (step->kind == FIRTH_STEP_FOR)
            add_loop(s, step, *each, &slice);
        else
            FIRTH_PUSH(c->arena, slice, step);
    }
    return slice;
}

bool firth_slice_indices(firth_code *c, const firth_variable *array, firth_node *first,
                         firth_node *last, firth_block *slice, firth_variables *reads) {
    slicer s = {c, array, first, last, {0}, {.arena = c->arena}};
    firth_count_mentions(c, c->body, &s.mentions, 1);
    firth_block steps = {0};
    for (int known = -1; known < s.needed.count;) {
        known = s.needed.count;
        steps = slice_block(&s, c->body);
    }
    firth_variables changed = firth_changed_in(c, c->body), scalars = {0};
    FIRTH_EACH (each, s.needed) {
        firth_variable *variable = *each;
        if (variable->rank &&
            (variable->role == FIRTH_TEMPORARY || firth_is_among(changed, variable)))
            return false;
        if (variable->rank || variable->role != FIRTH_ARGUMENT)
            FIRTH_PUSH(c->arena, *(variable->rank ? reads : &scalars), variable);
    }
    firth_rewriter r = firth_new_rewriter(c);
    firth_rename_all(&r, scalars);
    firth_add_assign(c, slice, first, firth_index(c, firth_far_away));
    firth_add_assign(c, slice, last, firth_index(c, -firth_far_away));
    firth_add_steps(c, slice, firth_rewrite_block(&r, steps));
    return true;
}
