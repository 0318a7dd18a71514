/* The loops of a network's stage. What is inside one firing is scheduled as C is. If that gains
 * nothing and the firings are independent, they go in lanes instead. */
#include "ir/scratch.h"
#include "loops/cost.h"
#include "loops/groups.h"
#include "loops/lift.h"
#include "loops/realise/realise.h"
#include "maps/box.h"
#include "opt/normalise.h"

enum { LONGEST_UNROLLED = 4, MOST_UNROLLED_STEPS = 24 };

const char firth_firing[] = "firing";

typedef struct scheduler {
    firth_code *code;
    firth_poly *poly;
    const firth_goal *goal;
    firth_map mentions;
    bool is_stateless;
} scheduler;

static bool holds_firings(firth_block block) {
    FIRTH_EACH (step, block)
        if ((*step)->kind == FIRTH_STEP_FOR && (*step)->variable->name == firth_firing) return true;
    return false;
}

static void try_lanes(scheduler *s, firth_step *loop) {
    firth_code *c = s->code;
    firth_block one = firth_single(c, loop);
    if (firth_has_step(one, FIRTH_STEP_SWAP)) return;
    /* Only integers, since where a call's firings begin must not change the bits of a sum. */
    firth_step *own = firth_find_reductions(c, one, false).items[0];
    firth_block accumulators = firth_find_accumulators(c, own->body);
    firth_variables carried = firth_carried_scalars(c, own->body);
    if (carried.count > accumulators.count) return;
    firth_lanes lanes =
        firth_find_lanes(c, s->goal, own->variable, own->body, firth_declared_in(c, own->body));
    if (lanes.count < 2 || firth_cost(c, &lanes, own) > 0.9 * firth_cost(c, NULL, own)) return;
    own->style =
        (firth_style){.is_independent = true, .reduces = carried.count > 0, .vector = true};
    *loop = *own;
}

/* Drops the assignments of scalars that nothing reads. */
static firth_block without_dead_scalars(scheduler *s, firth_block block) {
    firth_code *c = s->code;
    firth_block kept = {0};
    firth_add_steps(c, &kept, block);
    int first = block.count;
    for (int at = block.count - 1; at >= 0; at--) {
        firth_step *step = firth_copy_step(c, block.items[at]);
        step->body = without_dead_scalars(s, step->body);
        step->other = without_dead_scalars(s, step->other);
        if (step->kind == FIRTH_STEP_ASSIGN && !step->target->input_count &&
            firth_tally(&s->mentions, step->target->variable) == 1)
            firth_count_mentions(c, firth_single(c, step), &s->mentions, -1);
        else
            kept.items[--first] = step;
    }
    return firth_slice(kept, first, kept.count);
}

/* What all trips of a short loop compute alike is computed before it, so that its vectors share it.
 */
static firth_block hoist_invariants(firth_code *c, firth_block block) {
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        firth_step *loop = firth_copy_step(c, *each);
        firth_block body = loop->body = hoist_invariants(c, loop->body);
        if (loop->kind == FIRTH_STEP_FOR && loop->variable->name != firth_firing &&
            firth_is_constant(firth_less(c, loop->begin, loop->end), true)) {
            firth_variables changed = firth_changed_in(c, firth_single(c, loop)),
                            carried = firth_carried_scalars(c, body);
            loop->body = (firth_block){0};
            for (int i = 0; i < body.count; i++) {
                firth_step *step = body.items[i];
                bool stays =
                    step->kind != FIRTH_STEP_ASSIGN || step->target->input_count ||
                    firth_uses_any(c, step->value, changed) ||
                    firth_is_among(carried, step->target->variable) ||
                    firth_assigns(loop->body, step->target->variable) ||
                    firth_assigns(firth_slice(body, i + 1, body.count), step->target->variable);
                FIRTH_PUSH(c->arena, *(stays ? &loop->body : &result), step);
            }
        }
        FIRTH_PUSH(c->arena, result, loop);
    }
    return result;
}

static bool schedule_inside(scheduler *s, const firth_scope *scope, firth_step *loop) {
    firth_block body = loop->body;
    bool gains = firth_schedule_unguarded(s->poly, s->goal, &s->mentions,
                                          firth_enter(s->code, scope, loop, false), &body);
    if (gains) loop->body = body;
    return gains;
}

static bool try_lifting(scheduler *s, const firth_scope *scope, firth_step *loop,
                        firth_block *block) {
    firth_code *c = s->code;
    firth_lifting made;
    if (!firth_has_loop(loop->body) || !firth_lift_scalars(c, loop, &s->mentions, &made))
        return false;
    firth_count_mentions(c, firth_single(c, loop), &s->mentions, -1);
    firth_count_mentions(c, made.steps, &s->mentions, 1);
    made.rest->body = without_dead_scalars(s, made.rest->body);
    if (made.gathers) made.gathers->body = without_dead_scalars(s, made.gathers->body);
    firth_block lifted = firth_copy_block(c->arena, made.steps);
    if (!schedule_inside(s, made.strips ? firth_enter(c, scope, made.strips, false) : scope,
                         made.rest)) {
        firth_count_mentions(c, lifted, &s->mentions, -1);
        firth_count_mentions(c, firth_single(c, loop), &s->mentions, 1);
        return false;
    }
    if (made.gathers) try_lanes(s, made.gathers);
    try_lanes(s, made.scalars);
    firth_add_steps(c, block, made.steps);
    return true;
}

static firth_block schedule(scheduler *s, const firth_scope *scope, firth_block block) {
    firth_code *c = s->code;
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        firth_step *step = firth_copy_step(c, *each);
        bool fires = holds_firings(firth_single(c, step));
        if (fires && holds_firings(step->body))
            step->body = schedule(s, firth_enter(c, scope, *each, false), step->body);
        else if (fires && s->is_stateless && try_lifting(s, scope, step, &result))
            continue;
        else if (fires && !schedule_inside(s, scope, step) && s->is_stateless)
            try_lanes(s, step);
        FIRTH_PUSH(c->arena, result, step);
    }
    return result;
}

/* A token that is only ever indexed by constants stays in registers. */
static void unroll_short_loops(firth_code *c, firth_block block) {
    firth_block all = firth_all_steps(c, block);
    FIRTH_EACH (each, all) {
        firth_step *step = *each;
        if (step->kind != FIRTH_STEP_FOR || step->stride < 2) continue;
        const firth_node *length = firth_minus(c, step->end, step->begin);
        if (length->op == FIRTH_CONSTANT &&
            length->constant.integer <= (int64_t)LONGEST_UNROLLED * step->stride &&
            firth_all_steps(c, step->body).count <= MOST_UNROLLED_STEPS)
            step->style.unroll = LONGEST_UNROLLED;
    }
}

firth_status firth_optimise_firings(firth_code *c, const firth_goal *goal, bool is_stateless,
                                    firth_error *error) {
    scheduler s = {c, NULL, goal, {.arena = c->arena}, is_stateless};
    FIRTH_TRY(firth_open_poly(c, &s.poly, error));
    if (!goal->exact && goal->cpu.has_fma) c->body = firth_contract(c, c->body);
    if (!goal->exact) c->body = firth_order_extremes(c, c->body);
    c->body = firth_skip_empty_ranges(c, hoist_invariants(c, c->body));
    firth_count_mentions(c, c->body, &s.mentions, 1);
    if (holds_firings(c->body))
        c->body = schedule(&s, NULL, c->body);
    else
        firth_schedule_unguarded(s.poly, goal, &s.mentions, NULL, &c->body);
    c->body = firth_realise(c, goal, c->body);
    unroll_short_loops(c, c->body);
    return FIRTH_OK;
}
