/* The loops of a network's stage. What is inside one firing is scheduled as C is. If that gains
 * nothing and the firings are independent, they go in lanes instead. */
#include "loops/cost.h"
#include "loops/group.h"
#include "loops/realise.h"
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

static firth_block schedule(scheduler *s, const firth_scope *scope, firth_block block) {
    firth_code *c = s->code;
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        firth_step *step = firth_add_step(c, &result, **each);
        if (!holds_firings(firth_single(c, step))) continue;
        const firth_scope *inside = firth_enter(c, scope, *each, false);
        if (holds_firings(step->body)) {
            step->body = schedule(s, inside, step->body);
        } else if (!firth_schedule_unguarded(s->poly, s->goal, &s->mentions, inside, &step->body) &&
                   s->is_stateless) {
            step->body = (*each)->body;
            try_lanes(s, step);
        }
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
    c->body = firth_skip_empty_ranges(c, c->body);
    firth_count_mentions(c, c->body, &s.mentions, 1);
    if (holds_firings(c->body))
        c->body = schedule(&s, NULL, c->body);
    else
        firth_schedule_unguarded(s.poly, goal, &s.mentions, NULL, &c->body);
    c->body = firth_realise(c, goal, c->body);
    unroll_short_loops(c, c->body);
    return FIRTH_OK;
}
