/* The loop behind Loop and Scan.
 *
 * The body is lowered on the guess that nothing changes: that each carried tensor comes back as it
 * went in, and that no trip ends the loop. Whatever proves false is given up and the body is
 * lowered again. What was given up is remembered, so that when an outer loop starts over, an inner
 * one does not: otherwise the work would double with each level. */
#include "front/onnx/operators/control/control.h"

/* After this many attempts, every carried tensor is taken to change. */
enum { MOST_HOPEFUL_ATTEMPTS = 3 };

typedef struct change {
    bool in_elements;
    unsigned axes;
} change;

typedef struct findings {
    bool may_stop;
    int count;
    change carried[];
} findings;

typedef struct attempt {
    const firth_iteration *loop;
    firth_writer *w;
    findings *found;
    bool is_refuted;
    firth_block prologue, steps;
    firth_trip trip;
    firth_node *goes_on; /* a scalar, if the trips are not counted */
    firth_holder *holders, *spares;
    firth_stack *stacks;
    const firth_tensor **carried, **results; /* of one trip */
} attempt;

static findings *recall(const firth_iteration *loop) {
    firth_writer *w = loop->op->w;
    findings *found = loop->identity ? firth_get(&w->loops, loop->identity) : NULL;
    if (found && found->count == loop->carried_count) return found;
    found =
        firth_allocate(w->arena, 1, sizeof *found + (size_t)loop->carried_count * sizeof(change));
    found->count = loop->carried_count;
    if (loop->identity) firth_put(&w->loops, loop->identity, found);
    return found;
}

static void hold_initial(attempt *a) {
    for (int i = 0; i < a->loop->carried_count; i++) {
        const firth_tensor *initial = a->loop->initial[i];
        if (!a->found->carried[i].in_elements) continue;
        unsigned varying = a->found->carried[i].axes & ((1U << initial->rank) - 1);
        a->holders[i] = firth_holder_for(a->w, initial, varying);
        firth_fill_holder(a->w, &a->holders[i], initial);
        if (!varying) a->spares[i] = firth_new_holder(a->w, initial, 0);
    }
}

static void read_carried(const attempt *a, const firth_tensor **tensors) {
    for (int i = 0; i < a->loop->carried_count; i++)
        tensors[i] =
            a->holders[i].storage ? firth_read_holder(a->w, &a->holders[i]) : a->loop->initial[i];
}

static void begin_trips(attempt *a) {
    firth_writer *w = a->w;
    firth_code *c = w->code;
    const firth_iteration *loop = a->loop;
    if (a->trip.count) {
        firth_divert(w, &a->steps);
        a->trip.index = firth_begin_for(w, a->trip.count);
        return;
    }
    firth_node *done = firth_let_size(w, firth_index(c, 0));
    a->goes_on = firth_let(w, loop->starts);
    firth_divert(w, &a->steps);
    firth_begin_while(w, loop->most ? firth_both(c, a->goes_on, firth_less(c, done, loop->most))
                                    : a->goes_on);
    a->trip.index = done;
}

/* Does a step of the open block stop the program if the two differ? */
static bool is_checked_equal(firth_writer *w, firth_node *a, firth_node *b) {
    firth_node *differ = firth_not(w->code, firth_equal(w, a, b));
    firth_node *mirrored = firth_not(w->code, firth_equal(w, b, a));
    FIRTH_EACH (each, *w->block) {
        const firth_step *step = *each;
        if (step->kind == FIRTH_STEP_IF && (step->value == differ || step->value == mirrored) &&
            step->body.items[0]->kind == FIRTH_STEP_RETURN)
            return true;
    }
    return false;
}

static unsigned changed_axes(firth_writer *w, const firth_tensor *before,
                             const firth_tensor *after) {
    unsigned axes = firth_differing_axes(before, after);
    for (int axis = 0; axis < before->rank; axis++)
        if (axes >> axis & 1 && is_checked_equal(w, before->extents[axis], after->extents[axis]))
            axes &= ~(1U << axis);
    return axes;
}

static firth_status compare_carried(attempt *a, int i) {
    const firth_tensor *before = a->carried[i], *after = a->results[i];
    if (before->dtype != after->dtype)
        return firth_reject(a->loop->op, "carried tensor %d starts as %s, but the body gives %s", i,
                            firth_name_dtype(before->dtype), firth_name_dtype(after->dtype));
    if (before->rank != after->rank)
        return firth_refuse(a->loop->op, "the rank of carried tensor %d changes from %d to %d", i,
                            before->rank, after->rank);
    change *known = &a->found->carried[i];
    change seen = {!firth_is_same_tensor(before, after), changed_axes(a->w, before, after)};
    a->is_refuted |= seen.in_elements > known->in_elements || (seen.axes & ~known->axes);
    *known = (change){known->in_elements || seen.in_elements, known->axes | seen.axes};
    return FIRTH_OK;
}

static firth_status stack_results(attempt *a) {
    const firth_iteration *loop = a->loop;
    for (int i = 0; i < loop->stacked_count; i++) {
        const firth_tensor *value = a->results[loop->carried_count + i];
        firth_stacking how = loop->stackings ? loop->stackings[i] : (firth_stacking){0};
        a->stacks[i].is_reversed = how.is_reversed;
        FIRTH_TRY(firth_check_result_rank(loop->op, value->rank + 1));
        FIRTH_TRY(firth_resolve_axis(loop->op, how.axis, value->rank + 1, &a->stacks[i].axis));
        FIRTH_TRY(firth_push_trip(a->w, &a->stacks[i], a->trip, value));
    }
    return FIRTH_OK;
}

/* A result may read any carried tensor, so all spares are filled before the first trade. */
static void carry_results(attempt *a) {
    for (int i = 0; i < a->loop->carried_count; i++) {
        const firth_holder *h = &a->holders[i];
        if (h->varying) a->spares[i] = firth_holder_for(a->w, a->results[i], h->varying);
        if (h->storage) firth_fill_holder(a->w, &a->spares[i], a->results[i]);
    }
    for (int i = 0; i < a->loop->carried_count; i++) {
        const firth_holder *h = &a->holders[i], *spare = &a->spares[i];
        if (h->storage &&
            (h->varying || !firth_carry_in_place(a->w->code, a->w->block, h->storage->array,
                                                 spare->storage->array)))
            firth_trade_holders(a->w, h, spare);
    }
}

static firth_status lower_trip(attempt *a) {
    firth_writer *w = a->w;
    firth_node *goes_on = firth_truth(w->code, true);
    firth_node *index = a->goes_on ? firth_let_count(w, a->trip.index) : a->trip.index;
    read_carried(a, a->carried);
    FIRTH_PUSH(w->arena, w->trips, index);
    firth_status status = a->loop->lower_trip(a->loop, index, a->carried, a->results, &goes_on);
    w->trips.count--;
    FIRTH_TRY(status);
    for (int i = 0; i < a->loop->carried_count + a->loop->stacked_count; i++)
        FIRTH_TRY(firth_check_real(w, a->results[i]));
    for (int i = 0; i < a->loop->carried_count; i++)
        FIRTH_TRY(compare_carried(a, i));
    if (!a->goes_on && !firth_is_constant(goes_on, true)) a->is_refuted = a->found->may_stop = true;
    if (a->is_refuted) return FIRTH_OK;
    FIRTH_TRY(stack_results(a));
    if (a->goes_on) firth_set(w, a->goes_on, goes_on);
    carry_results(a);
    if (a->goes_on) firth_increment(w, a->trip.index);
    return FIRTH_OK;
}

/* The writer remembers the sizes that it holds, so this step is not one of an attempt's. */
static firth_node *count_trips(const firth_iteration *loop, const findings *found) {
    firth_writer *w = loop->op->w;
    if (!loop->most || found->may_stop) return NULL;
    return firth_hold_size(
        w, firth_select(w->pool, loop->starts, loop->most, firth_index(w->code, 0)));
}

static firth_status try_lowering(const firth_iteration *loop, findings *found, attempt *a) {
    firth_writer *w = loop->op->w;
    firth_node *count = count_trips(loop, found);
    *a = (attempt){loop,
                   w,
                   found,
                   .trip = {.count = count,
                            .prologue = &a->prologue,
                            .first_variable = w->code->variable_count},
                   .holders = FIRTH_NEW_ARRAY(w->arena, firth_holder, loop->carried_count),
                   .spares = FIRTH_NEW_ARRAY(w->arena, firth_holder, loop->carried_count),
                   .stacks = FIRTH_NEW_ARRAY(w->arena, firth_stack, loop->stacked_count),
                   .carried = firth_new_tensor_list(w, loop->carried_count),
                   .results = firth_new_tensor_list(w, loop->carried_count + loop->stacked_count)};
    int fault_count = w->program->faults.count, dropouts = w->dropouts;
    firth_block *outside = firth_divert(w, &a->prologue);
    hold_initial(a);
    begin_trips(a);
    firth_status status = lower_trip(a);
    firth_end(w);
    firth_divert(w, outside);
    if (!a->is_refuted) return status;
    w->program->faults.count = fault_count;
    w->dropouts = dropouts; /* checkpoints rest on the masks, which must not count attempts */
    return status;
}

static firth_status accept(const attempt *a, const firth_tensor **results) {
    firth_writer *w = a->w;
    const firth_iteration *loop = a->loop;
    for (int i = 0; i < loop->stacked_count; i++) {
        const firth_holder *h = &a->stacks[i].held;
        for (int axis = 0; axis < h->shape.rank; axis++)
            if (!(h->varying >> axis & 1)) FIRTH_TRY(firth_check_extents(w, 1, &h->shape.of[axis]));
    }
    firth_add_steps(w->code, w->block, a->prologue);
    firth_add_steps(w->code, w->block, a->steps);
    read_carried(a, results);
    firth_node *trips = a->goes_on ? firth_let_count(w, a->trip.index) : a->trip.count;
    for (int i = 0; i < loop->stacked_count; i++)
        results[loop->carried_count + i] = firth_read_stack(w, &a->stacks[i], trips);
    return FIRTH_OK;
}

firth_status firth_iterate(const firth_iteration *loop, const firth_tensor **results) {
    findings *found = recall(loop);
    for (int attempts = 1;; attempts++) {
        attempt a;
        FIRTH_TRY(try_lowering(loop, found, &a));
        if (!a.is_refuted) return accept(&a, results);
        for (int i = 0; attempts == MOST_HOPEFUL_ATTEMPTS && i < loop->carried_count; i++)
            found->carried[i].in_elements = true;
    }
}
