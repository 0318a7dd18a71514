/* From the rewrites' plain output to nests that schedule well. Nests that hold no derivative are
 * left alone, so that they give the same bits wherever they are run again. */
#include "diff/nests/nests.h"

#include "opt/normalise.h"

typedef struct tidier {
    firth_code *code;
    const firth_map *derivatives;
    firth_map mentions;
} tidier;

static bool changes_derivative(const tidier *t, firth_step *step) {
    firth_variables changed = firth_changed_in(t->code, firth_single(t->code, step));
    FIRTH_EACH (variable, changed)
        if (firth_get(t->derivatives, *variable)) return true;
    return false;
}

static bool has_contest(firth_code *c, firth_step *loop) {
    firth_variables changed = firth_changed_in(c, loop->body),
                    own = firth_declared_in(c, loop->body);
    FIRTH_EACH (v, changed)
        if ((*v)->rank && !firth_is_among(own, *v) &&
            !firth_is_owned(c, loop, firth_touches_of(c, loop->body, *v)))
            return true;
    return false;
}

/* A trip that has several nests to itself does best to run them together. */
static bool is_worth_distributing(const tidier *t, firth_step *loop) {
    firth_code *c = t->code;
    if (firth_is_block_loop(loop) || !firth_trips_commute(c, loop, &t->mentions, NULL))
        return false;
    if (has_contest(c, loop)) return true;
    if (firth_has_step(loop->body, FIRTH_STEP_DECLARE)) return false;
    firth_step *inner = NULL;
    FIRTH_EACH (step, loop->body) {
        if (!firth_is_storing_nest(c, *step)) continue;
        if (inner) return false;
        inner = *step;
    }
    return !inner || inner->kind != FIRTH_STEP_FOR || is_worth_distributing(t, inner);
}

/* Distribution has given the nest scalars of its own, which have not been counted. */
static firth_step *forwarded(const tidier *t, firth_step *nest) {
    firth_code *c = t->code;
    firth_block one = firth_single(c, nest);
    firth_map mentions = firth_mentions_of(c, one);
    firth_variables named = firth_named_in(c, one);
    FIRTH_EACH (variable, named)
        firth_add_tally(&mentions, *variable, firth_tally(&t->mentions, *variable));
    return firth_forward(c, one, &mentions, true).items[0];
}

static firth_block gather_all(tidier *t, firth_block nests, bool is_outermost) {
    firth_code *c = t->code;
    firth_block out = {0};
    FIRTH_EACH (each, nests) {
        firth_step *step = *each;
        if (step->kind != FIRTH_STEP_FOR || !changes_derivative(t, step))
            FIRTH_PUSH(c->arena, out, step);
        else if (firth_trips_commute(c, step, &t->mentions, NULL))
            firth_gather_scatters(c, forwarded(t, step), &t->mentions, is_outermost, &out);
        else
            firth_add_steps(c, &out,
                            firth_wrap(c, firth_single(c, step), gather_all(t, step->body, false)));
    }
    return out;
}

static firth_block reshape(tidier *t, firth_block block, bool is_outermost) {
    firth_code *c = t->code;
    firth_block out = {0};
    FIRTH_EACH (each, block) {
        firth_step *step = *each;
        if ((!step->body.count && !step->other.count) || !changes_derivative(t, step)) {
            if (!is_outermost || step->kind != FIRTH_STEP_FOR ||
                !firth_separate_maps(c, step, &t->mentions, &out))
                FIRTH_PUSH(c->arena, out, step);
            continue;
        }
        bool distributes = step->kind == FIRTH_STEP_FOR && is_worth_distributing(t, step);
        if (!distributes && !firth_has_loop(step->body))
            step = firth_forward(c, firth_single(c, step), &t->mentions, true).items[0];
        firth_block nests = {0};
        if (distributes && firth_distribute_loop(c, step, &t->mentions, &nests)) {
            firth_add_steps(c, &out, gather_all(t, nests, is_outermost));
            continue;
        }
        firth_step *copy = firth_add_step(c, &out, *step);
        copy->body = reshape(t, step->body, is_outermost && step->kind == FIRTH_STEP_IF);
        copy->other = reshape(t, step->other, is_outermost && step->kind == FIRTH_STEP_IF);
    }
    return out;
}

/* Kernels */

static bool may_be_kernel(firth_code *c, firth_step *loop, const firth_map *mentions) {
    firth_variables declared = firth_declared_in(c, loop->body);
    if (!declared.count || firth_is_block_loop(loop)) return false;
    firth_variables changed = firth_changed_in(c, firth_single(c, loop));
    FIRTH_EACH (array, declared)
        if (firth_uses_any(c, firth_element_count(c, *array), changed)) return false;
    return firth_trips_commute(c, loop, mentions, NULL) && !has_contest(c, loop);
}

static firth_block mark_kernels(firth_code *c, firth_block block, const firth_map *mentions) {
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        firth_step *step = firth_add_step(c, &result, **each);
        if (step->kind == FIRTH_STEP_WHILE) step->variable = NULL;
        step->style.is_kernel = step->kind == FIRTH_STEP_FOR && may_be_kernel(c, step, mentions);
        step->body = mark_kernels(c, step->body, mentions);
        step->other = mark_kernels(c, step->other, mentions);
    }
    return result;
}

firth_block firth_tidy(firth_code *c, firth_block block, const firth_map *derivatives) {
    block = firth_drop_dead(c, block, NULL);
    tidier t = {c, derivatives, firth_mentions_of(c, block)};
    block =
        firth_drop_dead(c, firth_separate_versions(c, reshape(&t, block, true), derivatives), NULL);
    t.mentions = firth_mentions_of(c, block);
    return mark_kernels(c, block, &t.mentions);
}
