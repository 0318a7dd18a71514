/* The adjoint of x = f(a, b) is: t = d_x; d_x = 0; d_a += t * df/da; d_b += t * df/db.
 *
 * A scalar's adjoint is known to be zero until something is added, and has a new variable for each
 * value. It is *pinned* to one variable while it passes through a loop or a branch. */
#include "diff/reverse/reversal.h"

#include "ir/external.h"
#include "ir/polynomial.h"

typedef struct scalar_adjoint {
    firth_node *holder;
    bool is_nonzero;
    int pins;
    /* While the scalar is an extreme: where the forward steps note the winner, and what it was. */
    const firth_variable *noted;
    firth_node *winner;
} scalar_adjoint;

firth_variable *firth_new_adjoint(firth_reversal *r, const firth_variable *variable) {
    firth_variable *adjoint = firth_new_twin(r->code, "d_", variable);
    firth_put(&r->is_adjoint, adjoint, adjoint);
    return adjoint;
}

static scalar_adjoint *state_of(firth_reversal *r, const firth_variable *scalar) {
    scalar_adjoint *state = firth_get(&r->scalars, scalar);
    if (!state) firth_put(&r->scalars, scalar, state = FIRTH_NEW(r->code->arena, scalar_adjoint));
    return state;
}

static firth_location location_of(firth_place p) {
    firth_location own = firth_step_at(p)->location;
    return own.file || !p.level->step ? own : p.level->step->location;
}

static firth_node *assign(const firth_reversal *r, firth_place p, firth_node *target,
                          firth_node *value) {
    firth_add_assign(r->code, &p.level->backward, target, value)->location = location_of(p);
    return target;
}

static firth_node *hold(const firth_reversal *r, firth_place p, firth_node *value) {
    firth_variable *holder = firth_new_variable(r->code, "d", FIRTH_TEMPORARY, value->type);
    return assign(r, p, firth_value_of(r->code, holder), value);
}

static void add_to_scalar(firth_reversal *r, firth_place p, const firth_variable *scalar,
                          firth_node *amount) {
    firth_code *c = r->code;
    scalar_adjoint *state = state_of(r, scalar);
    if (state->pins && state->is_nonzero) {
        firth_add_to(c, &p.level->backward, state->holder, amount, location_of(p));
        return;
    }
    if (state->is_nonzero)
        amount =
            firth_add_shares(c, (firth_share){state->holder, NULL}, (firth_share){amount, NULL})
                .value;
    if (!state->pins) state->holder = firth_value_of(c, firth_new_adjoint(r, scalar));
    assign(r, p, state->holder, amount);
    state->is_nonzero = true;
}

/* Leaves it zero. NULL if it was. */
static firth_node *take_scalar(firth_reversal *r, firth_place p, const firth_variable *scalar) {
    scalar_adjoint *state = state_of(r, scalar);
    if (!state->is_nonzero) return NULL;
    state->is_nonzero = false;
    return state->pins ? hold(r, p, state->holder) : state->holder;
}

/* Pins */

static void write_zero(firth_reversal *r, firth_block *block, scalar_adjoint *state) {
    if (!state->is_nonzero)
        firth_add_assign(r->code, block, state->holder, firth_zero_like(r->code, state->holder));
    state->is_nonzero = true;
}

firth_variables firth_pin_adjoints(firth_reversal *r, firth_place p) {
    firth_code *c = r->code;
    firth_block step = firth_slice(p.level->steps, p.at, p.at + 1);
    firth_variables exposed = firth_exposed_in(c, step), changed = firth_changed_in(c, step),
                    pinned = {0};
    FIRTH_EACH (v, exposed)
        if (firth_is_active(r->diff, *v)) FIRTH_PUSH(c->arena, pinned, *v);
    FIRTH_EACH (v, changed)
        if (!(*v)->rank && firth_is_active(r->diff, *v) && state_of(r, *v)->is_nonzero)
            firth_include(c, &pinned, *v);
    FIRTH_EACH (v, pinned) {
        scalar_adjoint *state = state_of(r, *v);
        firth_node *old = state->holder;
        if (!state->pins++) state->holder = firth_value_of(c, firth_new_adjoint(r, *v));
        if (state->is_nonzero && old != state->holder) assign(r, p, state->holder, old);
        write_zero(r, &p.level->backward, state);
    }
    return pinned;
}

void firth_settle_adjoints(firth_reversal *r, firth_variables pinned, firth_level *body) {
    FIRTH_EACH (scalar, pinned)
        write_zero(r, &body->backward, state_of(r, *scalar));
    firth_variables changed = firth_changed_in(r->code, body->steps);
    FIRTH_EACH (variable, changed) {
        scalar_adjoint *state = firth_get(&r->scalars, *variable);
        if (state && !state->pins) state->is_nonzero = false;
    }
}

void firth_unpin_adjoints(firth_reversal *r, firth_variables pinned) {
    FIRTH_EACH (scalar, pinned)
        state_of(r, *scalar)->pins--;
}

/* Extremes */

void firth_open_winners(firth_reversal *r, firth_place loop) {
    const firth_winners *winners = firth_get(&r->winners, firth_step_at(loop)->variable);
    for (int i = 0; winners && i < winners->count; i++) {
        scalar_adjoint *state = state_of(r, winners->items[i].extreme);
        state->noted = winners->items[i].position;
        firth_put(&r->carriers, winners->items[i].extreme, NULL);
        /* A copy, since a part of the loop that is run again notes winners of its own. */
        state->winner = hold(r, loop,
                             firth_recall(r, (firth_place){loop.level, loop.at + 1},
                                          firth_value_of(r->code, winners->items[i].position)));
    }
}

void firth_close_winners(firth_reversal *r, firth_place loop) {
    firth_code *c = r->code;
    const firth_winners *winners = firth_get(&r->winners, firth_step_at(loop)->variable);
    for (int i = 0; winners && i < winners->count; i++) {
        scalar_adjoint *state = state_of(r, winners->items[i].extreme);
        firth_node *had_none =
            firth_binary(c->pool, FIRTH_LT, state->winner, firth_zero_like(c, state->winner));
        assign(r, loop, state->holder, firth_unmask(c, (firth_share){state->holder, had_none}));
        state->winner = NULL;
        firth_put(&r->carriers, winners->items[i].extreme, state);
    }
}

/* Expressions */

typedef struct statement {
    firth_reversal *reversal;
    firth_place place;
    firth_map recalled;
    firth_map shares;       /* of each node */
    const firth_node *kept; /* the accumulator, whose adjoint stays as it is; or NULL */
    firth_node *masked;     /* the seed, if a zero there must hide any NaN; or NULL */
} statement;

static bool is_costly(const firth_node *node) {
    return node->op == FIRTH_MATH || node->op == FIRTH_DIVIDE;
}

static firth_node *get_primal(void *data, firth_node *node) {
    statement *s = data;
    firth_place p = s->place;
    const firth_step *step = firth_step_at(p);
    firth_node *stored = NULL;
    if (node == step->value && is_costly(node))
        stored = step->target->input_count
                     ? firth_recall_stored(s->reversal, p)
                     : firth_recall(s->reversal, (firth_place){p.level, p.at + 1}, step->target);
    return stored ? stored : firth_recall_within(s->reversal, p, &s->recalled, node);
}

static void add_share(statement *s, const firth_node *node, firth_share added) {
    firth_code *c = s->reversal->code;
    firth_share *known = firth_get(&s->shares, node);
    if (!known) firth_put(&s->shares, node, known = FIRTH_NEW(c->arena, firth_share));
    added.value = firth_convert(c->pool, node->type, added.value);
    *known = firth_add_shares(c, *known, added);
}

static void pass_down(statement *s, firth_node *node, firth_share share) {
    firth_reversal *r = s->reversal;
    firth_primal primal = {r->code, get_primal, s, false};
    bool moves[3] = {false};
    int count = 0;
    for (int i = 0; i < node->input_count; i++) {
        moves[i] = node->inputs[i] != s->kept && firth_passes_slope(node, i) &&
                   firth_has_slope(r->diff, node->inputs[i]);
        count += moves[i];
    }
    if (count > 1 && firth_is_arithmetic(share.value) && share.value->op != FIRTH_NEGATE)
        share.value = hold(r, s->place, share.value);
    for (int i = 0; i < node->input_count; i++)
        if (moves[i]) add_share(s, node->inputs[i], firth_times_slope(&primal, node, i, share));
}

/* Returns the loads that have got shares. */
static firth_nodes distribute_share(statement *s, firth_node *value, firth_share seed) {
    firth_code *c = s->reversal->code;
    firth_nodes operations = firth_operations(c, value), loads = {0};
    if (value != s->kept && firth_has_slope(s->reversal->diff, value)) add_share(s, value, seed);
    for (int i = operations.count - 1; i >= 0; i--) {
        firth_node *node = operations.items[i];
        const firth_share *share = firth_get(&s->shares, node);
        if (share && node->op == FIRTH_LOAD)
            FIRTH_PUSH(c->arena, loads, node);
        else if (share)
            pass_down(s, node, *share);
    }
    return loads;
}

static bool reads_only(firth_code *c, firth_node *value, const firth_node *seed) {
    firth_nodes loads = firth_loads(c, value);
    FIRTH_EACH (load, loads)
        if (*load != seed) return false;
    return true;
}

static firth_node *amount_for(const statement *s, const firth_node *load) {
    firth_code *c = s->reversal->code;
    firth_share share = *(const firth_share *)firth_get(&s->shares, load);
    if (s->masked && !reads_only(c, share.value, s->masked))
        share.value = firth_mend_product(c, s->masked, share.value);
    return firth_unmask(c, share);
}

static firth_node *adjoint_element(statement *s, const firth_node *element) {
    firth_reversal *r = s->reversal;
    firth_node *at[FIRTH_MAX_RANK];
    for (int axis = 0; axis < element->input_count; axis++)
        at[axis] = firth_canonical(
            r->code, firth_recall_within(r, s->place, &s->recalled, element->inputs[axis]));
    return firth_element(r->code, firth_get(r->adjoints, element->variable), at);
}

static void add_to_loads(statement *s, firth_nodes loads, const firth_node *except) {
    firth_reversal *r = s->reversal;
    for (int i = loads.count - 1; i >= 0; i--) {
        const firth_node *load = loads.items[i];
        if (load == except) continue;
        firth_node *amount = amount_for(s, load);
        if (load->input_count)
            firth_add_to(r->code, &s->place.level->backward, adjoint_element(s, load), amount,
                         location_of(s->place));
        else
            add_to_scalar(r, s->place, load->variable, amount);
    }
}

static statement new_statement(firth_reversal *r, firth_place p) {
    return (statement){r, p, {.arena = r->code->arena}, {.arena = r->code->arena}, NULL, NULL};
}

/* Assignments */

static void reverse_extreme(statement *s, const firth_step *step, const scalar_adjoint *state) {
    firth_code *c = s->reversal->code;
    firth_place p = s->place;
    const firth_step *note = p.level->steps.items[firth_last_change(p, state->noted)];
    firth_node *position = note->value->inputs[note->value->inputs[1] == note->target ? 2 : 1];
    firth_node *has_won =
        firth_binary(c->pool, FIRTH_EQ, firth_recall(s->reversal, p, position), state->winner);
    firth_node *const *choices = step->value->inputs + (step->value->op == FIRTH_SELECT);
    firth_node *term = choices[choices[0] == step->target];
    add_to_loads(s, distribute_share(s, term, (firth_share){state->holder, has_won}), NULL);
}

static firth_node *seed_of(statement *s, const firth_step *step) {
    firth_reversal *r = s->reversal;
    if (step->target->input_count) return hold(r, s->place, adjoint_element(s, step->target));
    const scalar_adjoint *state = state_of(r, step->target->variable);
    if (!s->kept) return take_scalar(r, s->place, step->target->variable);
    return state->is_nonzero ? state->holder : NULL;
}

void firth_reverse_assignment(firth_reversal *r, firth_place p) {
    firth_code *c = r->code;
    firth_step *step = firth_step_at(p);
    firth_node *target = step->target;
    statement s = new_statement(r, p);
    if (!target->input_count && state_of(r, target->variable)->winner) {
        reverse_extreme(&s, step, state_of(r, target->variable));
        return;
    }
    if (firth_combiner_of(c, step) == FIRTH_SUM) s.kept = target;
    firth_node *seed = seed_of(&s, step);
    if (!seed) return;
    if (firth_get(&r->diff->masked, target->variable) && !firth_adds_product(c, step))
        s.masked = seed;
    firth_nodes loads = distribute_share(&s, step->value, (firth_share){seed, NULL});
    bool is_replaced = target->input_count && !s.kept;
    if (is_replaced && firth_get(&s.shares, target))
        assign(r, p, adjoint_element(&s, target), amount_for(&s, target));
    else if (is_replaced && !firth_get(&r->written_once, target->variable))
        assign(r, p, adjoint_element(&s, target), firth_zero_like(c, target));
    add_to_loads(&s, loads, is_replaced ? target : NULL);
}

/* Calls. The rule gets arrays of its own, since it may write them. */

static firth_variable *new_argument(firth_reversal *r, firth_place p, const firth_node *argument) {
    firth_code *c = r->code;
    bool is_array = argument->op == FIRTH_ADDRESS;
    firth_variable *array =
        is_array ? firth_clone_variable(c, argument->variable)
                 : firth_new_buffer(c, "d", argument->type, 1, FIRTH_ARGUMENTS(firth_index(c, 1)));
    for (int axis = 0; axis < array->rank; axis++)
        array->extents[axis] = firth_recall(r, p, array->extents[axis]);
    firth_add_declare(c, &p.level->backward, array);
    return array;
}

static firth_node *recall_argument(firth_reversal *r, firth_place p, firth_node *argument) {
    firth_code *c = r->code;
    if (argument->op != FIRTH_ADDRESS) return firth_recall(r, p, argument);
    firth_stored stored = firth_recall_array(r, p, p.at + 1, argument->variable);
    firth_variable *copy = new_argument(r, p, argument);
    firth_node *at[FIRTH_MAX_RANK];
    firth_block *body =
        firth_add_loops(c, &p.level->backward, copy->rank, copy->extents, at, location_of(p));
    firth_add_assign(c, body, firth_element(c, copy, at), firth_stored_element(c, &stored, at));
    return firth_address(c, copy, NULL);
}

static firth_node *derivative_argument(firth_reversal *r, firth_place p, int of) {
    firth_code *c = r->code;
    const firth_step *call = firth_step_at(p);
    if (of == FIRTH_RETURNED) {
        firth_node *seed = call->target ? take_scalar(r, p, call->target->variable) : NULL;
        return seed ? seed : firth_number(c->pool, FIRTH_F64, 0);
    }
    firth_node *argument = call->arguments.items[of];
    firth_variable *array = new_argument(r, p, argument);
    if (call->external->formals.items[of].is_written && firth_has_slope(r->diff, argument))
        firth_add_copy(c, &p.level->backward, array, firth_get(r->adjoints, argument->variable),
                       location_of(p));
    else
        firth_add_fill(c, &p.level->backward, array, firth_number(c->pool, array->type, 0),
                       location_of(p));
    return firth_address(c, array, NULL);
}

static void take_gradient(firth_reversal *r, firth_place p, firth_formal formal,
                          firth_variable *given) {
    firth_code *c = r->code;
    const firth_step *call = firth_step_at(p);
    firth_node *argument = call->arguments.items[formal.of],
               *at[FIRTH_MAX_RANK] = {firth_index(c, 0)};
    if (argument->op != FIRTH_ADDRESS) {
        statement s = new_statement(r, p);
        firth_share seed = {hold(r, p, firth_element(c, given, at)), NULL};
        add_to_loads(&s, distribute_share(&s, argument, seed), NULL);
        return;
    }
    firth_block *body =
        firth_add_loops(c, &p.level->backward, given->rank, given->extents, at, location_of(p));
    firth_node *target = firth_element(c, firth_get(r->adjoints, argument->variable), at),
               *value =
                   formal.is_written ? firth_element(c, given, at) : firth_zero_like(c, target);
    if (call->external->formals.items[formal.of].is_written)
        firth_add_assign(c, body, target, value);
    else
        firth_add_to(c, body, target, value, location_of(p));
}

void firth_reverse_call(firth_reversal *r, firth_place p) {
    firth_code *c = r->code;
    const firth_step *call = firth_step_at(p);
    const firth_external *rule = call->external->vjp;
    if (r->status == FIRTH_OK) r->status = firth_check_rule(r->diff, call, rule, "vjp");
    if (r->status != FIRTH_OK) return;
    firth_nodes arguments = {0};
    int count = call->arguments.count;
    for (int i = 0; i < rule->formals.count; i++)
        FIRTH_PUSH(c->arena, arguments,
                   i < count ? recall_argument(r, p, call->arguments.items[i])
                             : derivative_argument(r, p, rule->formals.items[i].of));
    firth_add_step(
        c, &p.level->backward,
        (firth_step){FIRTH_STEP_CALL, call->location, .external = rule, .arguments = arguments});
    FIRTH_EACH (argument, arguments) {
        int i = (int)(argument - arguments.items);
        firth_formal formal = rule->formals.items[i];
        if (i >= count && formal.of != FIRTH_RETURNED &&
            firth_has_slope(r->diff, call->arguments.items[formal.of]))
            take_gradient(r, p, formal, (*argument)->variable);
    }
}
