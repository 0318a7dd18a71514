/* What the forward steps must find out for the backward ones: how many trips each While takes, the
 * greatest of each size that has no bound ahead, and which term of each extreme won. */
#include "diff/reverse/reversal.h"

#include "maps/box.h"

enum { TYPICAL_COUNT = 32 };

typedef struct measurer {
    firth_reversal *reversal;
    firth_code *code;
    firth_block first, last;
    firth_map running;       /* a measure's final value, to the scalar that finds it */
    firth_variables changed; /* by the outermost step */
} measurer;

static firth_node *new_count(firth_code *c, const char *name) {
    return firth_new_count(c, NULL, name, NULL, TYPICAL_COUNT);
}

/* Sizes */

static firth_node **measures_of(measurer *m, const firth_variable *variable, int count) {
    firth_code *c = m->code;
    firth_node **finals = firth_get(&m->reversal->measures, variable);
    if (finals) return finals;
    finals = FIRTH_NEW_ARRAY(c->arena, firth_node *, count);
    for (int i = 0; i < count; i++) {
        firth_node *running = new_count(c, "most");
        finals[i] = new_count(c, "most");
        firth_add_assign(c, &m->first, running, firth_index(c, 0));
        firth_add_assign(c, &m->last, finals[i], running);
        firth_put(&m->running, finals[i], running);
    }
    const firth_variable *member = variable;
    do {
        firth_put(&m->reversal->measures, member, (void *)finals);
        member = member->ring;
    } while (member && member != variable);
    return finals;
}

static void measure(measurer *m, const firth_variable *variable, int count,
                    firth_node *const *sizes, firth_block *block) {
    firth_node **finals = measures_of(m, variable, count);
    for (int i = 0; i < count; i++) {
        firth_node *running = firth_get(&m->running, finals[i]);
        firth_add_assign(m->code, block, running,
                         firth_binary(m->code->pool, FIRTH_MAX, running, sizes[i]));
    }
}

static bool is_fixed_ring(firth_code *c, const firth_variable *array) {
    const firth_variable *member = array;
    bool is_fixed = true;
    do {
        if (member->role == FIRTH_ARGUMENT) return true;
        for (int axis = 0; axis < member->rank; axis++)
            is_fixed &= member->extents[axis] == array->extents[axis] &&
                        firth_is_known_at_entry(c, member->extents[axis]);
        member = member->ring;
    } while (member != array);
    return is_fixed;
}

static bool is_unbounded(const measurer *m, const firth_block *loops, const firth_variable *array) {
    if (array->ring) return !is_fixed_ring(m->code, array);
    for (int axis = 0; loops && axis < array->rank; axis++)
        if (!firth_most_within(m->code, *loops, array->extents[axis], m->changed)) return true;
    return false;
}

/* `loops` is NULL outside every loop and branch. */
static firth_block measure_block(measurer *m, const firth_block *loops, firth_block block) {
    firth_code *c = m->code;
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        firth_step *step = firth_copy_step(c, *each);
        if (!loops) m->changed = firth_changed_in(c, firth_single(c, step));
        firth_block inner = loops ? firth_slice(*loops, 0, loops->count) : (firth_block){0};
        if (step->kind == FIRTH_STEP_DECLARE && is_unbounded(m, loops, step->variable))
            measure(m, step->variable, step->variable->rank, step->variable->extents, &result);
        if (step->kind == FIRTH_STEP_FOR) {
            firth_node *trips = firth_minus(c, step->end, step->begin);
            if (loops && !firth_most_within(c, *loops, trips, m->changed))
                measure(m, step->variable, 1, &trips, &result);
            FIRTH_PUSH(c->arena, inner, step);
        }
        bool is_root = firth_is_block_loop(step);
        step->body = measure_block(m, is_root ? NULL : &inner, step->body);
        step->other = measure_block(m, &inner, step->other);
        if (step->kind != FIRTH_STEP_WHILE) {
            FIRTH_PUSH(c->arena, result, step);
            continue;
        }
        firth_node *count = new_count(c, "trips");
        step->variable = count->variable;
        firth_add_assign(c, &result, count, firth_index(c, 0));
        firth_add_assign(c, &step->body, count, firth_offset(c, count, 1));
        FIRTH_PUSH(c->arena, result, step);
        if (loops) measure(m, count->variable, 1, &count, &result);
    }
    return result;
}

/* Extremes. In m = m < x ? x : m, only the last term that was taken has a share. */

/* When the step takes its term, or NULL if it is not of that form. */
static firth_node *when_taken(firth_code *c, const firth_step *step) {
    firth_node *value = step->value, *best = step->target;
    bool is_select = value->op == FIRTH_SELECT,
         is_max = value->op == FIRTH_MATH && value->function == FIRTH_MATH_FMAX;
    if (!is_select && !is_max && !(value->op == FIRTH_MATH && value->function == FIRTH_MATH_FMIN))
        return NULL;
    firth_node *const *choices = value->inputs + is_select;
    bool is_second = choices[0] == best;
    if (choices[!is_second] != best || firth_uses(c, choices[is_second], best->variable))
        return NULL;
    if (is_select) return is_second ? firth_not(c, value->inputs[0]) : value->inputs[0];
    firth_node *wins =
        firth_either(c, firth_binary(c->pool, FIRTH_LT, choices[!is_max], choices[is_max]),
                     firth_binary(c->pool, FIRTH_NE, choices[0], choices[0]));
    return is_second ? wins : firth_not(c, wins);
}

/* The one step of the loop that sets the scalar, if no other step's slope depends on it. */
static firth_step *only_update(firth_diff *d, firth_step *loop, const firth_variable *scalar) {
    firth_block all = firth_all_steps(d->code, loop->body);
    firth_step *update = NULL;
    FIRTH_EACH (each, all) {
        firth_step *step = *each;
        if (step->kind == FIRTH_STEP_WHILE || step->kind == FIRTH_STEP_CALL) return NULL;
        if (step->kind != FIRTH_STEP_ASSIGN || !firth_is_active(d, step->target->variable) ||
            !firth_mentions_in(d->code, firth_single(d->code, step), scalar))
            continue;
        if (update || step->target->variable != scalar) return NULL;
        update = step;
    }
    return update && when_taken(d->code, update) ? update : NULL;
}

/* Puts a note of the position before the update. False if the loops around it are not a box. */
static bool note_position(firth_code *c, firth_block *block, const firth_step *update,
                          firth_node *position, firth_node *noted, firth_variables changed) {
    for (int at = 0; at < block->count; at++) {
        firth_step *step = block->items[at];
        if (step == update) {
            firth_block result = firth_slice(*block, 0, at);
            firth_add_assign(c, &result, noted,
                             firth_select(c->pool, when_taken(c, step),
                                          firth_narrow(c->pool, noted->type, position), noted));
            firth_add_steps(c, &result, firth_slice(*block, at, block->count));
            *block = result;
            return true;
        }
        firth_node *inner = position;
        if (step->kind == FIRTH_STEP_FOR) {
            firth_node *trips = firth_minus(c, step->end, step->begin);
            if (firth_uses_any(c, trips, changed)) continue;
            inner = firth_plus(c, firth_times(c, position, trips),
                               firth_minus(c, firth_index_of(c, step), step->begin));
        }
        if (note_position(c, &step->body, update, inner, noted, changed) ||
            note_position(c, &step->other, update, inner, noted, changed))
            return true;
    }
    return false;
}

/* Positions in a small window fit the lanes of a float. */
static firth_node *new_winner(firth_code *c, firth_step *loop) {
    double positions = 1;
    firth_block all = firth_all_steps(c, firth_single(c, loop));
    FIRTH_EACH (step, all) {
        if ((*step)->kind != FIRTH_STEP_FOR) continue;
        const firth_node *trips = firth_minus(c, (*step)->end, (*step)->begin);
        if (trips->op != FIRTH_CONSTANT) return new_count(c, "winner");
        if (trips->constant.integer > 1) positions *= (double)trips->constant.integer;
    }
    if (positions > INT32_MAX) return new_count(c, "winner");
    return firth_value_of(c, firth_new_variable(c, "winner", FIRTH_TEMPORARY, FIRTH_I32));
}

/* A quick look, which spares most scalars a search of the whole loop. */
static firth_map possible_extremes(firth_code *c, firth_block body) {
    firth_map found = {.arena = c->arena};
    firth_block all = firth_all_steps(c, body);
    FIRTH_EACH (step, all)
        if ((*step)->kind == FIRTH_STEP_ASSIGN &&
            ((*step)->value->op == FIRTH_SELECT || (*step)->value->op == FIRTH_MATH))
            firth_put(&found, (*step)->target->variable, *step);
    return found;
}

static void note_winners(firth_reversal *r, firth_step *loop, firth_map *found,
                         firth_block *before) {
    firth_code *c = r->code;
    firth_variables exposed = firth_exposed_in(c, loop->body);
    firth_winners *winners = FIRTH_NEW(c->arena, firth_winners);
    firth_map possible = possible_extremes(c, loop->body);
    FIRTH_EACH (scalar, exposed) {
        if (!firth_get(&possible, *scalar) || !firth_is_active(r->diff, *scalar)) continue;
        const firth_step *update = only_update(r->diff, loop, *scalar);
        if (!update || firth_get(found, update)) continue;
        firth_node *noted = new_winner(c, loop);
        if (!note_position(c, &loop->body, update,
                           firth_minus(c, firth_index_of(c, loop), loop->begin), noted,
                           firth_changed_in(c, firth_single(c, loop))))
            continue;
        firth_add_assign(c, before, noted, firth_number(c->pool, noted->type, -1));
        firth_put(found, update, update);
        FIRTH_PUSH(c->arena, *winners, (firth_winner){*scalar, noted->variable});
        firth_put(&r->winners, loop->variable, winners);
    }
}

/* The steps are this pass's own copies. */
static firth_block find_winners(firth_reversal *r, firth_block block, firth_map *found) {
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        firth_step *step = *each;
        if (step->kind == FIRTH_STEP_FOR && !firth_is_block_loop(step))
            note_winners(r, step, found, &result);
        step->body = find_winners(r, step->body, found);
        step->other = find_winners(r, step->other, found);
        FIRTH_PUSH(r->code->arena, result, step);
    }
    return result;
}

firth_block firth_add_measures(firth_reversal *r) {
    firth_code *c = r->code;
    measurer m = {r, c, .running.arena = c->arena};
    firth_block body = measure_block(&m, NULL, c->body);
    firth_add_steps(c, &m.first, find_winners(r, body, &(firth_map){.arena = c->arena}));
    c->body = m.first;
    return m.last;
}
