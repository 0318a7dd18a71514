/* A thread that moves one element has too few bytes under way to keep memory busy. So in a light
 * loop each warp takes four runs of 32 trips, and each thread starts all of its loads before it
 * stores anything. The trips are independent, so that holds even for arrays that coincide. */
#include "loops/gpu/mapper.h"

enum { EACH = 4, RUN = EACH * FIRTH_WARP, MOST_OPERATIONS = 64, FEWEST_TRIPS = 1 << 16 };

static bool is_light(firth_code *c, firth_block body) {
    int operations = 0;
    FIRTH_EACH (step, body) {
        if ((*step)->kind != FIRTH_STEP_ASSIGN) return false;
        operations += firth_operations(c, (*step)->value).count;
    }
    return operations <= MOST_OPERATIONS;
}

static bool has_many_trips(firth_code *c, firth_box nest) {
    const firth_step *along = nest.loops.items[nest.loops.count - 1];
    bool is_fixed = firth_trips_of(c, nest.loops)->op == FIRTH_CONSTANT;
    return firth_typical(along->end) >= RUN &&
           (!is_fixed || firth_typical_count(nest.loops) >= FEWEST_TRIPS);
}

/* Holds the elements that the trip reads before it has changed anything that they depend on. */
static firth_block load_early(firth_code *c, firth_block trip, firth_block *loads) {
    firth_variables changed = firth_changed_in(c, trip);
    firth_block result = {0};
    bool has_stored = false;
    FIRTH_EACH (step, trip) {
        firth_rewriter r = firth_new_rewriter(c);
        firth_nodes reads = firth_loads(c, (*step)->value);
        FIRTH_EACH (read, reads)
            if (!has_stored && (*read)->input_count &&
                !firth_uses_any(c, firth_flat_index(c, *read), changed))
                firth_put(&r.done, *read, firth_hold(c, loads, (*read)->variable->name, *read));
        firth_add_step(c, &result, **step)->value = firth_rewrite(&r, (*step)->value);
        has_stored |= (*step)->target->input_count > 0;
    }
    return result;
}

static firth_block trip_at(firth_code *c, firth_box nest, const firth_step *loop,
                           firth_node *index) {
    firth_rewriter r = firth_new_rewriter(c);
    firth_replace(&r, loop->variable, index);
    return firth_instantiate_body(&r, nest.body);
}

firth_box firth_give_several_trips(firth_code *c, firth_box nest) {
    if (!nest.loops.count || !is_light(c, nest.body) || !has_many_trips(c, nest)) return nest;
    const firth_step *loop = nest.loops.items[nest.loops.count - 1];
    firth_box coarse = {firth_slice(nest.loops, 0, nest.loops.count - 1),
                        .location = nest.location};
    firth_node *warp = firth_index(c, FIRTH_WARP),
               *warps = firth_divide_up(c, loop->end, firth_index(c, RUN));
    firth_node *thread = firth_extend_box(c, &coarse, "thread",
                                          firth_least(c, loop->end, firth_times(c, warps, warp)));
    firth_node *first = firth_hold(
        c, &coarse.body, loop->variable->name,
        firth_plus(c, thread,
                   firth_scale(c, firth_divide_down(c, thread, warp), RUN - FIRTH_WARP)));
    firth_block whole = {0}, trips = {0}, rest = {0};
    for (int i = 0; i < EACH; i++) {
        firth_block trip = trip_at(c, nest, loop, firth_offset(c, first, (int64_t)i * FIRTH_WARP));
        firth_add_steps(c, &trips, load_early(c, trip, &whole));
    }
    firth_add_steps(c, &whole, trips);
    firth_step *tail = firth_add_for(c, &rest, loop->variable->name, first, loop->end);
    tail->stride = FIRTH_WARP;
    tail->style.unroll = 1;
    tail->body = trip_at(c, nest, loop, firth_index_of(c, tail));
    firth_add_if(c, &coarse.body,
                 firth_less(c, firth_offset(c, first, RUN - FIRTH_WARP), loop->end), whole, rest);
    return coarse;
}
