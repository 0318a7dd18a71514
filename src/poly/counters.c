/* In  for (i = 0; i < n; i++) { if (x[i] < 0) break; }  the trips cannot be counted, but in each of
 * them 0 <= i < n. Running one trip on symbols shows both the test and the step. */
#include "poly/counters.h"

#include "ir/polynomial.h"
#include "ir/walk.h"

#include <stdlib.h>

/* What each scalar holds, in terms of the values at the start of the trip. */
typedef struct trip {
    firth_code *code;
    const struct trip *before;
    firth_map values;
} trip;

static firth_node *held_by(const trip *t, firth_node *scalar) {
    for (; t; t = t->before)
        if (firth_get(&t->values, scalar)) return firth_get(&t->values, scalar);
    return scalar;
}

static firth_node *value_in(const trip *t, firth_node *node) {
    firth_rewriter r = firth_new_rewriter(t->code);
    firth_nodes loads = firth_loads(t->code, node);
    FIRTH_EACH (load, loads)
        if (!(*load)->variable->rank) firth_put(&r.done, *load, held_by(t, *load));
    return firth_rewrite(&r, node);
}

static void play(trip *t, firth_block block) {
    firth_code *c = t->code;
    FIRTH_EACH (each, block) {
        const firth_step *step = *each;
        trip sides[] = {{c, t, {.arena = c->arena}}, {c, t, {.arena = c->arena}}};
        firth_node *value = step->value ? value_in(t, step->value) : NULL;
        if (step->kind == FIRTH_STEP_IF) {
            play(&sides[0], step->body);
            play(&sides[1], step->other);
        }
        firth_variables changed = firth_changed_in(c, firth_single(c, *each));
        FIRTH_EACH (variable, changed) {
            if ((*variable)->rank || firth_is_floating((*variable)->type)) continue;
            firth_node *own = firth_value_of(c, *variable), *next = value;
            if (step->kind == FIRTH_STEP_IF)
                next =
                    firth_select(c->pool, value, held_by(&sides[0], own), held_by(&sides[1], own));
            else if (step->kind != FIRTH_STEP_ASSIGN)
                next = firth_value_of(c, firth_clone_variable(c, *variable));
            firth_put(&t->values, own, next);
        }
    }
}

/* Adds what is not negative wherever the condition has this truth. */
static void add_margins(firth_code *c, firth_node *condition, bool truth, firth_nodes *margins) {
    firth_node **in = condition->inputs;
    if (condition->op == FIRTH_NOT) add_margins(c, in[0], !truth, margins);
    for (int i = 0; i < 2 && condition->op == (truth ? FIRTH_AND : FIRTH_OR); i++)
        add_margins(c, in[i], truth, margins);
    for (int side = 1; side <= 2 && condition->op == FIRTH_SELECT; side++) {
        if (!firth_is_constant(in[3 - side], !truth)) continue;
        add_margins(c, in[0], side == 1, margins);
        add_margins(c, in[side], truth, margins);
    }
    if ((condition->op != FIRTH_LT && condition->op != FIRTH_LE) || !firth_is_integer(in[0]->type))
        return;
    firth_node *gap =
        firth_minus(c, firth_widen(c, in[truth], NULL), firth_widen(c, in[!truth], NULL));
    FIRTH_PUSH(c->arena, *margins, firth_offset(c, gap, -((condition->op == FIRTH_LT) == truth)));
}

/* Keeps in `stride` the one amount other than 0 by which the counter may move. */
static bool find_stride(firth_code *c, firth_node *counter, firth_node *next, int64_t *stride,
                        int *budget) {
    if (--*budget < 0) return false;
    if (next->op == FIRTH_SELECT)
        return find_stride(c, counter, next->inputs[1], stride, budget) &&
               find_stride(c, counter, next->inputs[2], stride, budget);
    firth_claims taken_to_hold = {0}; /* a counter that is tested does not wrap */
    const firth_node *move = firth_minus(c, firth_widen(c, next, &taken_to_hold), counter);
    if (move->op != FIRTH_CONSTANT) return false;
    if (!*stride) *stride = move->constant.integer;
    return !move->constant.integer || move->constant.integer == *stride;
}

/* NULL unless one of the steps before the loop gives it a value that stays what it is. */
static firth_node *first_value(firth_code *c, firth_block block, int at, firth_variable *counter) {
    for (int i = at - 1; i >= 0; i--) {
        if (!firth_assigns(firth_slice(block, i, i + 1), counter)) continue;
        firth_node *value = block.items[i]->value;
        bool stays = block.items[i]->kind == FIRTH_STEP_ASSIGN &&
                     !firth_uses_any(c, value, firth_changed_in(c, firth_slice(block, i, at + 1)));
        return stays ? firth_widen(c, value, NULL) : NULL;
    }
    return NULL;
}

typedef struct counter {
    firth_variable *variable;
    firth_node *first, *trips;
    int64_t stride;
} counter;

static bool count_trips(firth_code *c, firth_node *margin, firth_variables changed, counter *k) {
    firth_node *wide = firth_widen(c, firth_value_of(c, k->variable), NULL);
    int sign = k->stride > 0 ? 1 : -1;
    firth_node *limit = firth_plus(c, margin, firth_scale(c, wide, sign));
    if (!k->first || firth_uses_any(c, limit, changed) || firth_reads_memory(c, limit))
        return false;
    firth_node *room = firth_minus(c, limit, firth_scale(c, k->first, sign));
    k->trips = firth_offset(c, firth_divide_down(c, room, firth_index(c, llabs(k->stride))), 1);
    return true;
}

static bool find_counter(firth_code *c, firth_block block, int at, counter *k) {
    enum { MOST_CHOICES = 200 };
    const firth_step *loop = block.items[at];
    trip t = {c, NULL, {.arena = c->arena}};
    firth_nodes margins = {0};
    play(&t, loop->other);
    add_margins(c, value_in(&t, loop->value), true, &margins);
    play(&t, loop->body);
    firth_variables changed = firth_changed_in(c, firth_slice(block, at, at + 1));
    FIRTH_EACH (each, changed) {
        if ((*each)->rank || !firth_is_integer((*each)->type) || firth_assigns(loop->other, *each))
            continue;
        firth_node *own = firth_value_of(c, *each);
        *k = (counter){*each, first_value(c, block, at, *each), NULL, 0};
        if (!find_stride(c, firth_widen(c, own, NULL), held_by(&t, own), &k->stride,
                         &(int){MOST_CHOICES}) ||
            !k->stride)
            continue;
        FIRTH_EACH (margin, margins)
            if (count_trips(c, *margin, changed, k)) return true;
    }
    return false;
}

/* The counter is known up to the step that assigns it. */
static firth_block over_trips(firth_code *c, firth_block steps, counter k, int extra_trips) {
    firth_block result = {0};
    firth_step *loop =
        firth_add_for(c, &result, "trip", firth_index(c, 0), firth_offset(c, k.trips, extra_trips));
    firth_node *value =
        firth_plus(c, k.first, firth_scale(c, firth_value_of(c, loop->variable), k.stride));
    int known = 0;
    while (known < steps.count && !firth_assigns(firth_slice(steps, known, known + 1), k.variable))
        known++;
    loop->body = firth_substitute_block(c, firth_slice(steps, 0, known), k.variable,
                                        firth_narrow(c->pool, k.variable->type, value));
    firth_add_steps(c, &loop->body, firth_slice(steps, known, steps.count));
    return result;
}

firth_block firth_bound_counters(firth_code *c, firth_block block) {
    firth_block result = {0};
    for (int at = 0; at < block.count; at++) {
        firth_step *step = firth_add_step(c, &result, *block.items[at]);
        counter k;
        if (step->kind == FIRTH_STEP_WHILE && find_counter(c, block, at, &k)) {
            firth_block test = step->other;
            firth_add_assign(
                c, &test,
                firth_value_of(c, firth_new_variable(c, "goes_on", FIRTH_TEMPORARY, FIRTH_BOOL)),
                step->value);
            step->value = firth_truth(c, true);
            step->other = over_trips(c, test, k, 1);
            step->body = over_trips(c, step->body, k, 0);
        }
        step->body = firth_bound_counters(c, step->body);
        step->other = firth_bound_counters(c, step->other);
    }
    return result;
}
