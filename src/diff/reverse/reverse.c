/* The walk backwards over blocks, loops and branches. */
#include "diff/reverse/reversal.h"

#include "ir/polynomial.h"
#include "loops/cost.h"
#include "maps/box.h"

enum {
    FEWEST_TRIPS_WORTH_A_RERUN = 16,
    MOST_ELEMENTS_WORTH_A_RERUN = 64,
    LEAST_COST_WORTH_JOINING = 30
};

static void reverse_level(firth_reversal *r, firth_level *level);

/* The adjoints of arrays */

static void start_adjoint(firth_reversal *r, firth_block *block, const firth_variable *array,
                          firth_variable *adjoint, firth_location location) {
    firth_put(r->adjoints, array, adjoint);
    if (firth_lacks_length(adjoint))
        firth_note_tape(r, adjoint, (firth_tape){array, location, NULL, true});
    firth_add_start(r->code, block, adjoint, firth_get(r->seeds, array), location);
}

/* Each starts just before the last step that names its array, in the block that declares that. */
static void open_adjoint(firth_reversal *r, firth_place p, firth_variable *array) {
    if (!array->rank || !firth_is_active(r->diff, array) || firth_get(r->adjoints, array)) return;
    int at = firth_last_change(p, array);
    while (at >= 0 && p.level->steps.items[at]->kind != FIRTH_STEP_DECLARE)
        at = firth_last_change((firth_place){p.level, at}, array);
    bool is_callers = array->role == FIRTH_ARGUMENT || array->role == FIRTH_DATA;
    if (at < 0 && !is_callers) return;
    firth_variable *adjoint = firth_new_adjoint(r, array);
    for (int axis = 0; axis < array->rank; axis++)
        adjoint->extents[axis] =
            firth_recall(r, (firth_place){p.level, at + 1}, array->extents[axis]);
    start_adjoint(r, &p.level->backward, array, adjoint, firth_step_at(p)->location);
}

/* Where the caller's arrays are among those that swap, their adjoints swap going forward too, and
 * so must be there from the start. */
static bool is_mirrored(const firth_variable *array) {
    const firth_variable *member = array;
    do {
        if (member->ring && member->role == FIRTH_ARGUMENT) return true;
        member = member->ring;
    } while (member && member != array);
    return false;
}

static void open_rings(firth_reversal *r, firth_block *first, firth_block *turn) {
    firth_variables named = firth_named_in(r->code, r->code->body);
    FIRTH_EACH (each, named) {
        firth_variable *array = *each;
        if (!array->ring || !firth_is_active(r->diff, array) || firth_get(r->adjoints, array))
            continue;
        firth_variable *adjoint = firth_new_adjoint(r, array);
        firth_node *const *measured = firth_get(&r->measures, array);
        const firth_variable *model = array;
        while (is_mirrored(array) && model->role != FIRTH_ARGUMENT)
            model = model->ring;
        for (int axis = 0; axis < array->rank; axis++)
            adjoint->extents[axis] =
                measured && !is_mirrored(array) ? measured[axis] : model->extents[axis];
        start_adjoint(r, is_mirrored(array) ? first : turn, array, adjoint,
                      r->diff->program->location);
    }
}

static void add_adjoint_swap(firth_reversal *r, firth_block *block, const firth_step *swap) {
    firth_add_swap(r->code, block, firth_get(r->adjoints, swap->target->variable),
                   firth_get(r->adjoints, swap->value->variable));
}

static firth_block mirror_swaps(firth_reversal *r, firth_block block) {
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        firth_step *step = firth_add_step(r->code, &result, **each);
        step->body = mirror_swaps(r, step->body);
        step->other = mirror_swaps(r, step->other);
        if (step->kind == FIRTH_STEP_SWAP && firth_is_active(r->diff, step->target->variable) &&
            is_mirrored(step->target->variable))
            add_adjoint_swap(r, &result, step);
    }
    return result;
}

/* What was added for storage that a declaration began must not count for the storage before. */
static void reverse_declaration(firth_reversal *r, firth_place p) {
    firth_variable *array = firth_step_at(p)->variable, *adjoint = firth_get(r->adjoints, array);
    if (!array->ring)
        firth_put(r->adjoints, array, NULL);
    else if (p.level->outer || p.level->kind != FIRTH_WHOLE)
        firth_add_fill(r->code, &p.level->backward, adjoint,
                       firth_number(r->code->pool, array->type, 0), firth_step_at(p)->location);
}

/* Branches and loops */

static void reverse_branch(firth_reversal *r, firth_place p, firth_variables pinned) {
    firth_code *c = r->code;
    firth_step *branch = firth_copy_step(c, firth_step_at(p)), back = *branch;
    back.value = firth_recall(r, p, branch->value);
    firth_block *sides[][2] = {{&branch->body, &back.body}, {&branch->other, &back.other}};
    for (int i = 0; i < 2; i++) {
        firth_level *side = firth_new_level(c, *sides[i][0], p);
        reverse_level(r, side);
        firth_settle_adjoints(r, pinned, side);
        *sides[i][0] = firth_forward_of(c, side);
        *sides[i][1] = side->backward;
    }
    p.level->instead[p.at] = firth_single(c, branch);
    firth_add_if(c, &p.level->backward, back.value, back.body, back.other);
}

static bool has_long_recurrence(const firth_reversal *r, firth_block body) {
    FIRTH_EACH (step, body)
        if ((*step)->kind == FIRTH_STEP_FOR && !firth_get(&r->winners, (*step)->variable) &&
            firth_typical_trips(r->code, *step) >= FEWEST_TRIPS_WORTH_A_RERUN &&
            !firth_trips_commute(r->code, *step, &r->mentions, &r->carriers))
            return true;
    return false;
}

static bool changes_little(firth_code *c, firth_step *loop) {
    firth_variables changed = firth_changed_in(c, loop->body),
                    own = firth_declared_in(c, loop->body);
    FIRTH_EACH (array, changed) {
        if (!(*array)->rank || firth_is_among(own, *array) ||
            firth_only_accumulates(c, loop->body, *array))
            continue;
        firth_window w = firth_window_in(c, loop->body, *array);
        bool moves = false;
        for (int axis = 0; axis < (*array)->rank; axis++)
            moves |= firth_uses(c, w.starts[axis], loop->variable);
        if (!moves) return false;
    }
    return true;
}

/* A trip with much to keep does better to keep it for itself, in the cache. */
static bool has_rich_trips(const firth_reversal *r, firth_step *loop) {
    if (firth_is_block_loop(loop)) return true;
    bool declares = false;
    FIRTH_EACH (step, loop->body)
        declares |= (*step)->kind == FIRTH_STEP_DECLARE;
    return (declares || has_long_recurrence(r, loop->body)) &&
           firth_trips_commute(r->code, loop, &r->mentions, NULL);
}

/* The integers that a trip starts by setting are easily recalled, and may give its windows. */
static int count_leading_integers(firth_block body) {
    int count = 0;
    while (count < body.count && body.items[count]->kind == FIRTH_STEP_ASSIGN &&
           !body.items[count]->target->input_count &&
           !firth_is_floating(body.items[count]->target->type))
        count++;
    return count;
}

static void rerun_trip(firth_reversal *r, firth_level *body) {
    int first = count_leading_integers(body->steps), end = body->steps.count;
    firth_block steps = firth_name_costly_values(r->diff, firth_slice(body->steps, first, end));
    firth_block code = firth_there_and_back(r, firth_reverse_root(r, steps, FIRTH_TRIP));
    firth_add_rerun(r, (firth_place){body, first}, end, code, true);
    firth_remark_on(r->diff, body->step->location,
                    firth_is_block_loop(body->step)
                        ? "recomputes a block of trips at a time"
                        : "recomputes each trip, whose tape is its own");
}

static void reverse_trips(firth_reversal *r, firth_place p, firth_variables pinned) {
    firth_code *c = r->code;
    firth_step *loop = firth_copy_step(c, firth_step_at(p));
    firth_node *begin = firth_recall(r, p, loop->begin), *end = firth_recall(r, p, loop->end);
    firth_open_winners(r, p);
    bool keeps_order =
        firth_is_block_loop(loop) || firth_trips_commute(c, loop, &r->mentions, &r->carriers);
    firth_block back = {0};
    firth_step *trips =
        firth_add_for(c, &back, loop->variable->name, keeps_order ? begin : firth_index(c, 0),
                      keeps_order ? end : firth_minus(c, end, begin));
    trips->location = loop->location;
    firth_level *body = firth_new_level(c, loop->body, p);
    body->index = firth_index_of(c, trips);
    if (!keeps_order) body->index = firth_minus(c, firth_offset(c, end, -1), body->index);
    body->trip = firth_minus(c, body->index, begin);
    if (p.level->kind != FIRTH_TRIP && has_rich_trips(r, loop) &&
        (firth_is_block_loop(loop) || changes_little(c, loop)))
        rerun_trip(r, body);
    else
        reverse_level(r, body);
    firth_settle_adjoints(r, pinned, body);
    loop->body = firth_forward_of(c, body);
    trips->body = body->backward;
    p.level->instead[p.at] = firth_single(c, loop);
    firth_add_steps(c, &p.level->backward, back);
    firth_close_winners(r, p);
}

static bool holds_measured(const firth_reversal *r, firth_step *step, bool only_arrays) {
    firth_variables changed = firth_changed_in(r->code, firth_single(r->code, step));
    FIRTH_EACH (variable, changed)
        if (firth_get(&r->measures, *variable) && ((*variable)->rank || !only_arrays)) return true;
    return false;
}

static bool is_worth_joining(const firth_reversal *r, firth_step *loop) {
    firth_code *c = r->code;
    if (holds_measured(r, loop, false)) return false;
    if (has_rich_trips(r, loop)) return true;
    return firth_trips_commute(c, loop, &r->mentions, NULL) && !firth_has_loop(loop->body) &&
           firth_cost(c, NULL, loop) >= LEAST_COST_WORTH_JOINING * firth_typical_trips(c, loop) &&
           !firth_fills_array(c, firth_open_nest(c, loop));
}

/* Each trip is reversed as soon as it has run, so nothing is computed twice, or kept for long. */
static bool try_to_join(firth_reversal *r, firth_place p, firth_variables pinned) {
    firth_code *c = r->code;
    firth_block followers = {0};
    if (p.level->outer || p.level->kind == FIRTH_RUN || !is_worth_joining(r, firth_step_at(p)) ||
        !firth_delay_loop(r, p, &followers))
        return false;
    firth_level *trip = firth_reverse_root(
        r, firth_name_costly_values(r->diff, firth_step_at(p)->body), FIRTH_TRIP);
    firth_settle_adjoints(r, pinned, trip);
    firth_step *loop = firth_add_step(c, &p.level->backward, *firth_step_at(p));
    loop->body = firth_forward_of(c, trip);
    firth_add_steps(c, &loop->body, trip->backward);
    firth_add_steps(c, &p.level->backward, followers);
    firth_remark_on(r->diff, loop->location,
                    firth_is_block_loop(loop) ? "reverses each block of trips as soon as it has run"
                                              : "reverses each trip as soon as it has run");
    return true;
}

static void rerun(firth_reversal *r, firth_place p, firth_block steps, firth_variables pinned) {
    firth_level *root = firth_reverse_root(r, steps, FIRTH_UNBOUNDED);
    firth_settle_adjoints(r, pinned, root);
    firth_add_rerun(r, p, p.at + 1, firth_there_and_back(r, root), true);
    firth_remark_on(r->diff, firth_step_at(p)->location,
                    "is recomputed once its trips are counted");
}

/* Rounding may differ when an outer loop is run again, so the count is kept within its measure. */
static void reverse_while(firth_reversal *r, firth_place p, firth_variables pinned) {
    firth_code *c = r->code;
    const firth_step *loop = firth_step_at(p);
    firth_node *const *measured = firth_get(&r->measures, loop->variable);
    firth_node *count =
        firth_recall(r, (firth_place){p.level, p.at + 1}, firth_value_of(c, loop->variable));
    firth_node *trips = firth_value_of(c, firth_clone_variable(c, loop->variable));
    firth_add_assign(c, &p.level->backward, trips,
                     measured ? firth_least(c, count, measured[0]) : count);
    firth_block steps = {0};
    firth_step *counted = firth_add_for(c, &steps, "trip", firth_index(c, 0), trips);
    counted->location = loop->location;
    firth_add_steps(c, &counted->body, loop->other);
    firth_add_steps(c, &counted->body, loop->body);
    firth_add_steps(c, &steps, loop->other);
    firth_put(&r->measures, counted->variable, measured);
    rerun(r, p, steps, pinned);
}

static bool has_wide_window(firth_code *c, firth_block steps, const firth_variable *array) {
    firth_window w = firth_window_in(c, steps, array);
    double size = 1;
    for (int axis = 0; axis < array->rank; axis++) {
        const firth_node *extent =
            firth_is_known_at_entry(c, w.extents[axis]) ? w.extents[axis] : array->extents[axis];
        if (firth_is_constant(extent, FIRTH_UNKNOWN_EXTENT)) return true;
        size *= (double)firth_typical(extent);
    }
    return size > MOST_ELEMENTS_WORTH_A_RERUN;
}

/* As in a sparse triangular solve, running a short loop again may take a copy of a whole array in
 * each trip of `outer`. It then gets a tape with room for the most trips that it ever takes. */
static bool wants_padded_tape(const firth_reversal *r, const firth_step *outer, firth_step *loop) {
    firth_code *c = r->code;
    if (!outer || loop->kind != FIRTH_STEP_FOR || !firth_get(&r->measures, loop->variable) ||
        firth_has_loop(loop->body))
        return false;
    firth_block one = firth_single(c, loop);
    firth_variables changed = firth_changed_in(c, outer->body),
                    own = firth_declared_in(c, outer->body);
    firth_touches touches = firth_touches_of(c, one, NULL);
    FIRTH_EACH (touch, touches) {
        const firth_variable *array = touch->element->variable;
        if (!touch->is_store && firth_is_among(changed, array) && !firth_is_among(own, array) &&
            !firth_only_accumulates(c, outer->body, array) && has_wide_window(c, one, array))
            return true;
    }
    return false;
}

static bool holds_padded_tape(const firth_reversal *r, const firth_step *outer, firth_block steps) {
    FIRTH_EACH (step, steps) {
        const firth_step *around = (*step)->kind == FIRTH_STEP_IF ? outer : *step;
        if (wants_padded_tape(r, outer, *step) || holds_padded_tape(r, around, (*step)->body) ||
            holds_padded_tape(r, around, (*step)->other))
            return true;
    }
    return false;
}

/* A measure is known only once all the forward steps have run. */
static bool needs_rerun(const firth_reversal *r, firth_place p) {
    firth_step *step = firth_step_at(p);
    const firth_level *level = p.level;
    if (!level->outer)
        return level->kind == FIRTH_WHOLE &&
               (holds_measured(r, step, true) ||
                holds_padded_tape(r, NULL, firth_single(r->code, step)));
    if (step->kind != FIRTH_STEP_FOR || !firth_get(&r->measures, step->variable)) return false;
    while (level->outer && !firth_is_loop_level(level))
        level = level->outer;
    return level->kind == FIRTH_WHOLE || !wants_padded_tape(r, level->step, step);
}

static bool wants_checkpoints(const firth_reversal *r, firth_place p) {
    firth_step *loop = firth_step_at(p);
    return r->budget && !p.level->depth && p.level->kind <= FIRTH_UNBOUNDED &&
           !firth_get(&r->measures, loop->variable) && !firth_get(&r->winners, loop->variable) &&
           !firth_is_block_loop(loop) && !firth_trips_commute(r->code, loop, &r->mentions, NULL);
}

static void reverse_compound(firth_reversal *r, firth_place p) {
    const firth_step *step = firth_step_at(p);
    firth_variables pinned = firth_pin_adjoints(r, p);
    if (step->kind == FIRTH_STEP_WHILE)
        reverse_while(r, p, pinned);
    else if (needs_rerun(r, p))
        rerun(r, p, firth_slice(p.level->steps, p.at, p.at + 1), pinned);
    else if (step->kind == FIRTH_STEP_IF)
        reverse_branch(r, p, pinned);
    else if (!try_to_join(r, p, pinned) &&
             !(wants_checkpoints(r, p) && firth_reverse_by_checkpoints(r, p, pinned)))
        reverse_trips(r, p, pinned);
    firth_unpin_adjoints(r, pinned);
}

/* Blocks */

static void reverse_step(firth_reversal *r, firth_place p) {
    firth_step *step = firth_step_at(p);
    firth_block one = firth_slice(p.level->steps, p.at, p.at + 1);
    if (!firth_changes_active(r->diff, one)) return;
    if (step->kind == FIRTH_STEP_DECLARE) {
        reverse_declaration(r, p);
        return;
    }
    firth_variables named = firth_named_in(r->code, one);
    FIRTH_EACH (variable, named)
        open_adjoint(r, p, *variable);
    switch (step->kind) {
    case FIRTH_STEP_ASSIGN: firth_reverse_assignment(r, p); break;
    case FIRTH_STEP_SWAP: add_adjoint_swap(r, &p.level->backward, step); break;
    case FIRTH_STEP_CALL: firth_reverse_call(r, p); break;
    default: reverse_compound(r, p);
    }
}

static void reverse_level(firth_reversal *r, firth_level *level) {
    for (int at = level->steps.count - 1; at >= 0; at--)
        reverse_step(r, (firth_place){level, at});
}

firth_level *firth_reverse_root(firth_reversal *r, firth_block steps, firth_root_kind kind) {
    if (kind != FIRTH_WHOLE) steps = firth_without_faults(r->code, steps);
    firth_level *root = firth_new_level(r->code, steps, (firth_place){0});
    root->kind = kind;
    reverse_level(r, root);
    return root;
}

/* The whole */

static bool is_stored_once(firth_code *c, const firth_touch *store, const firth_variable *array) {
    for (int i = store->loops.count - 1; i >= 0; i--) {
        firth_step *loop = store->loops.items[i];
        if (firth_is_among(firth_declared_in(c, loop->body), array)) return true;
        firth_touch inside = {store->element, firth_slice(store->loops, i + 1, store->loops.count),
                              true};
        if (!firth_is_owned(c, loop, (firth_touches){&inside, 1, 1})) return false;
    }
    return true;
}

static void find_written_once(firth_reversal *r) {
    firth_code *c = r->code;
    firth_touches touches = firth_touches_of(c, c->body, NULL);
    firth_map stores = {.arena = c->arena}, inputs = firth_set_of(c, r->diff->inputs);
    firth_block all = firth_all_steps(c, c->body);
    FIRTH_EACH (step, all) {
        firth_variables changed =
            (*step)->kind == FIRTH_STEP_WHILE || (*step)->kind == FIRTH_STEP_CALL
                ? firth_changed_in(c, firth_single(c, *step))
                : (firth_variables){0};
        FIRTH_EACH (variable, changed)
            firth_add_tally(&stores, *variable, 2);
    }
    FIRTH_EACH (touch, touches)
        firth_add_tally(&stores, touch->element->variable, touch->is_store);
    FIRTH_EACH (touch, touches) {
        const firth_variable *array = touch->element->variable;
        if (touch->is_store && firth_tally(&stores, array) == 1 && !array->ring &&
            firth_is_active(r->diff, array) && !firth_get(&inputs, array) &&
            is_stored_once(c, touch, array))
            firth_put(&r->written_once, array, array);
    }
}

/* An eighth is left for what is kept outside them. */
static int64_t share_of_each_loop(const firth_reversal *r, int64_t budget) {
    int count = 0;
    FIRTH_EACH (step, r->code->body)
        count += (firth_has_loop((*step)->body) || firth_has_loop((*step)->other)) &&
                 firth_changes_active(r->diff, firth_single(r->code, *step)) &&
                 !firth_trips_commute(r->code, *step, &r->mentions, NULL);
    return budget ? (budget - budget / 8) / (count ? count : 1) + 1 : 0;
}

static firth_status prepare(firth_reversal *r, firth_block *turn) {
    firth_diff *d = r->diff;
    FIRTH_TRY(firth_open_poly(d->code, &r->poly, d->error));
    firth_block_rows(d, r->poly);
    FIRTH_TRY(firth_find_activity(d));
    r->mentions = firth_mentions_of(d->code, d->code->body);
    d->code->body = firth_distribute_sharers(d, d->code->body, &r->mentions);
    FIRTH_TRY(firth_find_activity(d));
    find_written_once(r);
    *turn = firth_add_measures(r);
    r->mentions = firth_mentions_of(d->code, d->code->body);
    firth_variables named = firth_named_in(d->code, d->code->body);
    FIRTH_EACH (variable, named)
        firth_put(&r->carriers, *variable, firth_get(&d->active, *variable));
    return FIRTH_OK;
}

firth_status firth_add_adjoints(firth_diff *d, const firth_map *seeds, firth_map *adjoints,
                                const firth_map *gradients, int64_t tape_budget) {
    firth_code *c = d->code;
    firth_reversal r = {d, c, .seeds = seeds, .adjoints = adjoints};
    r.measures = r.winners = r.carriers = r.written_once = r.scalars = r.is_adjoint = r.tapes =
        (firth_map){.arena = c->arena};
    firth_block body = {0}, turn;
    FIRTH_TRY(prepare(&r, &turn));
    r.budget = share_of_each_loop(&r, tape_budget);
    FIRTH_EACH (input, d->inputs)
        if (firth_get(adjoints, *input))
            firth_put(&r.is_adjoint, firth_get(adjoints, *input), *input);
    open_rings(&r, &body, &turn);
    firth_level *root = firth_reverse_root(&r, c->body, FIRTH_WHOLE);
    FIRTH_TRY(r.status);
    firth_add_steps(c, &body, mirror_swaps(&r, firth_forward_of(c, root)));
    firth_add_steps(c, &body, turn);
    firth_add_steps(c, &body, root->backward);
    FIRTH_EACH (input, d->inputs) {
        firth_variable *gradient = firth_get(gradients, *input),
                       *adjoint = firth_get(adjoints, *input);
        if (gradient)
            firth_add_start(c, &body, gradient,
                            adjoint ? firth_address(c, adjoint, NULL) : firth_get(seeds, *input),
                            d->program->location);
    }
    c->body = firth_tidy(c, body, &r.is_adjoint);
    return firth_account_for_tapes(&r, tape_budget);
}
