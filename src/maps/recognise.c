/* Finding boxes. A perfect nest is one if each trip sets scalars of its own, and then stores one
 * element, at a place that tells it from all other trips, of an array that it does not read. */
#include "maps/maps.h"

#include "ir/polynomial.h"
#include "ir/scratch.h"

static bool is_one_trip(firth_code *c, const firth_step *step) {
    return step->kind == FIRTH_STEP_FOR &&
           firth_is_constant(firth_minus(c, step->end, step->begin), 1);
}

static firth_block drop_single_trips(firth_code *c, firth_block block) {
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        firth_step *step = firth_copy_step(c, *each);
        step->body = drop_single_trips(c, step->body);
        step->other = drop_single_trips(c, step->other);
        if (is_one_trip(c, step))
            firth_add_steps(c, &result,
                            firth_substitute_block(c, step->body, step->variable, step->begin));
        else
            FIRTH_PUSH(c->arena, result, step);
    }
    return result;
}

static firth_box outer_loops(firth_code *c, firth_step *nest) {
    firth_box box = firth_open_nest(c, nest);
    FIRTH_EACH (loop, box.loops) {
        (*loop)->end = firth_canonical(c, (*loop)->end);
        (*loop)->style.is_independent = true;
    }
    return box;
}

static bool has_own_axis(firth_code *c, const firth_node *target, const firth_step *loop,
                         firth_variables changed) {
    for (int axis = 0; axis < target->input_count; axis++) {
        firth_node *offset = firth_minus(c, target->inputs[axis], firth_index_of(c, loop));
        if (!firth_uses_any(c, offset, changed)) return true;
    }
    return is_one_trip(c, loop);
}

/* As in y[(i * m + j) * n + k], each loop steps over all that the shorter strides reach. */
static bool has_own_places(firth_code *c, const firth_node *target, firth_box box,
                           firth_variables changed) {
    firth_block loops = {0};
    firth_add_steps(c, &loops, box.loops);
    firth_sort_by_stride(c, loops, target);
    firth_node *rest = firth_flat_index(c, target), *reach = firth_index(c, 1);
    for (int i = loops.count - 1; i >= 0; i--) {
        const firth_step *loop = loops.items[i];
        firth_node *stride = firth_slope(c, rest, loop->variable);
        if (!stride || firth_uses_any(c, stride, changed) ||
            !firth_is_non_negative(c, loops, firth_minus(c, stride, reach)))
            return false;
        reach = firth_plus(c, reach, firth_times(c, stride, firth_offset(c, loop->end, -1)));
        rest = firth_substitute(c, rest, loop->variable, loop->begin);
    }
    return !firth_uses_any(c, rest, changed);
}

static bool is_independent(firth_code *c, const firth_map *mentions, firth_step *nest,
                           firth_box box) {
    const firth_step *store = firth_store_of(box);
    if (!box.loops.count || !store || firth_carried_scalars(c, box.body).count) return false;
    firth_variables changed = firth_changed_in(c, firth_single(c, nest));
    firth_map inside = {.arena = c->arena};
    firth_count_mentions(c, box.body, &inside, 1);
    FIRTH_EACH (each, changed) {
        int count = firth_tally(&inside, *each);
        if ((*each)->rank ? *each != store->target->variable || count > 1
                          : (*each)->role != FIRTH_INDEX && count < firth_tally(mentions, *each))
            return false;
    }
    FIRTH_EACH (loop, box.loops)
        if (!has_own_axis(c, store->target, *loop, changed))
            return has_own_places(c, store->target, box, changed);
    return true;
}

/* One loop stays even so, to keep the box one step. */
static firth_box tidy(firth_code *c, firth_box box) {
    firth_box tidied = {.location = box.location};
    firth_rewriter r = firth_new_rewriter(c);
    FIRTH_EACH (loop, box.loops)
        if (is_one_trip(c, *loop))
            firth_replace(&r, (*loop)->variable, firth_index(c, 0));
        else
            FIRTH_PUSH(c->arena, tidied.loops, *loop);
    if (!tidied.loops.count) firth_extend_box(c, &tidied, "once", firth_index(c, 1));
    tidied.body = drop_single_trips(c, firth_rewrite_block(&r, box.body));
    return tidied;
}

/* Or the nest as it is. */
static firth_step *as_box(firth_code *c, const firth_map *mentions, firth_step *nest) {
    firth_scratch scratch = firth_begin_scratch(c);
    firth_box box = outer_loops(c, nest);
    firth_block made = {0};
    if (is_independent(c, mentions, nest, box)) firth_add_box(c, &made, tidy(c, box));
    made = firth_end_scratch(&scratch, firth_simplify_box(c, made));
    return made.count ? made.items[0] : nest;
}

static firth_block recognise_in(firth_code *c, const firth_map *mentions, firth_block block) {
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        firth_step *step = firth_copy_step(c, *each);
        if (firth_is_plan_control(step)) {
            step->body = recognise_in(c, mentions, step->body);
            step->other = recognise_in(c, mentions, step->other);
        } else if (step->kind == FIRTH_STEP_FOR &&
                   !firth_has_step(step->body, FIRTH_STEP_DECLARE)) {
            step = as_box(c, mentions, step);
        }
        FIRTH_PUSH(c->arena, result, step);
    }
    return result;
}

void firth_recognise_maps(firth_maps *m) {
    firth_code *c = m->code;
    firth_map mentions = {.arena = c->arena};
    firth_count_mentions(c, c->body, &mentions, 1);
    c->body = recognise_in(c, &mentions, c->body);
}
