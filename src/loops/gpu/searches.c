/* A search for the place of an extreme runs in order, since each trip compares with the best so
 * far. But only the trip that wins leaves anything behind, and two reductions find it:
 *
 *     for i: if (m < x[i]) { m = x[i]; at = i; }
 *
 * becomes
 *
 *     best = max over i of x[i];  i = the first for which x[i] == best;
 *     if there is one: if (m < x[i]) { m = x[i]; at = i; } */
#include "loops/gpu/mapper.h"

#include "opt/normalise.h"

enum { FEWEST_TRIPS = 128 };

typedef struct search {
    firth_box nest; /* of one loop */
    firth_node *key;
    firth_combiner extreme;
    bool takes_last, takes_nan;
} search;

/* Adds what each assignment leaves in its scalar, in terms of their values before the steps. False
 * unless there are only those, and branches around them. */
static bool write_out(firth_code *c, firth_block steps, firth_node *when, firth_block *values) {
    FIRTH_EACH (each, steps) {
        const firth_step *step = *each;
        if (step->kind == FIRTH_STEP_IF && !step->other.count && firth_is_constant(when, true)) {
            if (!write_out(c, step->body, firth_value_after(c, *values, step->value), values))
                return false;
        } else if (step->kind == FIRTH_STEP_ASSIGN && !step->target->input_count) {
            firth_add_assign(c, values, step->target,
                             firth_select(c->pool, when, firth_value_after(c, *values, step->value),
                                          firth_value_after(c, *values, step->target)));
        } else {
            return false;
        }
    }
    return true;
}

/* Does the test let a NaN win over any number, with ties going the same way as among those? */
static bool is_test_for_nan(firth_code *c, const search *s, firth_node *test, firth_node *held) {
    firth_node *is_nan = firth_binary(c->pool, FIRTH_NE, s->key, s->key);
    return test == (s->takes_last
                        ? is_nan
                        : firth_both(c, is_nan, firth_binary(c->pool, FIRTH_EQ, held, held)));
}

/* `results` are the scalars that outlast a trip. All must change under one test, which compares a
 * key with what becomes that key if it passes. */
static bool match_test(firth_code *c, firth_block values, firth_variables results, firth_node *test,
                       search *s) {
    firth_node *order = test->op == FIRTH_OR ? test->inputs[0] : test;
    if (order->op != FIRTH_LT && order->op != FIRTH_LE) return false;
    bool rises = firth_uses_any(c, order->inputs[0], results);
    firth_node *held = order->inputs[!rises];
    *s = (search){s->nest, order->inputs[rises], rises ? FIRTH_GREATEST : FIRTH_LEAST,
                  order->op == FIRTH_LE, order != test};
    firth_block taken = {0};
    FIRTH_EACH (result, results) {
        firth_node *old = firth_value_of(c, *result), *next = firth_value_after(c, values, old);
        firth_node *value = next->op == FIRTH_SELECT ? next->inputs[1] : s->key;
        if (value->type != old->type || firth_uses_any(c, value, results) ||
            next != firth_select(c->pool, test, value, old))
            return false;
        firth_add_assign(c, &taken, old, value);
    }
    return !firth_uses(c, held, s->nest.loops.items[0]->variable) &&
           firth_uses_any(c, held, results) && firth_value_after(c, taken, held) == s->key &&
           (!s->takes_nan || is_test_for_nan(c, s, test->inputs[1], held));
}

static bool match_search(firth_code *c, firth_step *step, const firth_map *mentions, search *s) {
    if (step->kind != FIRTH_STEP_FOR || firth_is_box(step)) return false;
    firth_box nest = firth_open_inner_rectangle(c, step, false);
    if (!nest.loops.count || firth_typical_count(nest.loops) < FEWEST_TRIPS) return false;
    s->nest = firth_collapse(c, nest, 0, nest.loops.count);
    firth_block values = {0};
    if (!write_out(c, s->nest.body, firth_truth(c, true), &values)) return false;
    firth_variables changed = firth_changed_in(c, s->nest.body),
                    carried = firth_carried_scalars(c, s->nest.body), results = {0};
    FIRTH_EACH (scalar, changed)
        if (firth_is_among(carried, *scalar) ||
            firth_mentions_in(c, step->body, *scalar) < firth_tally(mentions, *scalar))
            FIRTH_PUSH(c->arena, results, *scalar);
    FIRTH_EACH (result, results) {
        firth_node *next = firth_value_after(c, values, firth_value_of(c, *result));
        if (next->op == FIRTH_SELECT && match_test(c, values, results, next->inputs[0], s))
            return results.count > 1 || next->inputs[1] != s->key; /* or it is one reduction */
    }
    return false;
}

/* A loop over the search's trips that starts with the key. In a step of its own, the key is rounded
 * the same way in every such loop. */
static firth_step *start_pass(firth_code *c, const search *s, firth_node **key) {
    const firth_step *model = s->nest.loops.items[0];
    firth_block one = {0};
    firth_step *loop = firth_add_for(c, &one, model->variable->name, model->begin, model->end);
    loop->location = s->nest.location;
    *key = firth_hold(c, &loop->body, "key",
                      firth_substitute(c, s->key, model->variable, firth_index_of(c, loop)));
    return loop;
}

/* Adds the pass as a reduction of the value, and returns what holds that. */
static firth_node *add_reduction(firth_code *c, firth_step *pass, firth_combiner combiner,
                                 firth_node *value, firth_block *block) {
    firth_node *best =
        firth_value_of(c, firth_new_variable(c, "best", FIRTH_TEMPORARY, value->type));
    firth_add_assign(c, block, best, firth_identity(c, combiner, value->type));
    firth_add_assign(c, &pass->body, best, firth_combine(c, combiner, best, value));
    FIRTH_PUSH(c->arena, *block, pass);
    return best;
}

/* Runs the first or the last of the trips whose key is `wanted`, or without that, a NaN. */
static void add_winner(firth_code *c, const search *s, firth_node *wanted, firth_block *block) {
    firth_combiner combiner = s->takes_last ? FIRTH_GREATEST : FIRTH_LEAST;
    firth_node *key, *none = firth_identity(c, combiner, FIRTH_I64);
    firth_step *pass = start_pass(c, s, &key);
    firth_node *test =
        firth_binary(c->pool, wanted ? FIRTH_EQ : FIRTH_NE, key, wanted ? wanted : key);
    firth_node *trip = add_reduction(
        c, pass, combiner, firth_select(c->pool, test, firth_index_of(c, pass), none), block);
    firth_add_if(c, block, firth_binary(c->pool, FIRTH_NE, trip, none),
                 firth_substitute_block(c, s->nest.body, s->nest.loops.items[0]->variable, trip),
                 (firth_block){0});
}

static void add_search(firth_code *c, const search *s, firth_block *block) {
    firth_node *key;
    firth_step *pass = start_pass(c, s, &key);
    add_winner(c, s, add_reduction(c, pass, s->extreme, key, block), block);
    if (s->takes_nan) add_winner(c, s, NULL, block);
}

/* Twice the work does not pay where the parallel loop around runs as well along memory. */
static bool pays(firth_code *c, const search *s, const firth_step *around) {
    return !around || firth_coalescing(c, s->nest.body, s->nest.loops.items[0]->variable) >
                          firth_coalescing(c, s->nest.body, around->variable);
}

static void revise_notes(firth_code *c, firth_step *search_loop) {
    firth_block loops = firth_all_steps(c, firth_single(c, search_loop));
    FIRTH_EACH (note, c->notes)
        FIRTH_EACH (loop, loops)
            if ((*loop)->kind == FIRTH_STEP_FOR &&
                firth_is_same_place(note->location, (*loop)->location))
                *note = (firth_note){note->location, "a search, by two reductions", false};
}

static firth_block split_in(firth_code *c, firth_block block, const firth_step *around,
                            const firth_map *mentions) {
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        search s;
        if (match_search(c, *each, mentions, &s) && pays(c, &s, around)) {
            add_search(c, &s, &result);
            revise_notes(c, *each);
            continue;
        }
        firth_step *step = firth_add_step(c, &result, **each);
        step->body = split_in(c, step->body, firth_is_parallel(step) ? step : around, mentions);
        step->other = split_in(c, step->other, around, mentions);
    }
    return result;
}

firth_block firth_split_searches(firth_code *c, firth_block block) {
    firth_map mentions = {.arena = c->arena};
    firth_count_mentions(c, block, &mentions, 1);
    return split_in(c, block, NULL, &mentions);
}
