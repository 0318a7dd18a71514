#include "diff/access.h"

#include "ir/polynomial.h"
#include "maps/box.h"
#include "opt/normalise.h"

/* Steps */

firth_combiner firth_combiner_of(firth_code *c, firth_step *step) {
    if (step->kind != FIRTH_STEP_ASSIGN || !firth_reads(c, step->value, step->target))
        return FIRTH_NO_COMBINER;
    return firth_find_reductions(c, firth_single(c, step), true).items[0]->combiner;
}

static bool is_factor(const firth_node *node) {
    return (node->op == FIRTH_CONVERT ? node->inputs[0] : node)->op == FIRTH_LOAD;
}

bool firth_adds_product(firth_code *c, firth_step *step) {
    if (firth_combiner_of(c, step) != FIRTH_SUM || step->value->input_count != 2) return false;
    const firth_node *term = step->value->inputs[step->value->inputs[0] == step->target];
    return term->op == FIRTH_MULTIPLY && term->inputs[0] != term->inputs[1] &&
           is_factor(term->inputs[0]) && is_factor(term->inputs[1]);
}

firth_step *firth_heart_of(firth_step *step) {
    while (step->kind == FIRTH_STEP_FOR && step->body.count == 1)
        step = step->body.items[0];
    return step;
}

bool firth_stores_elements(firth_block block) {
    FIRTH_EACH (step, block)
        if (((*step)->kind == FIRTH_STEP_ASSIGN && (*step)->target->input_count) ||
            firth_stores_elements((*step)->body) || firth_stores_elements((*step)->other))
            return true;
    return false;
}

/* Scalars */

typedef struct exposure {
    firth_code *code;
    firth_map is_set, is_listed;
    firth_variables exposed;
} exposure;

static void note_reads(exposure *e, const firth_step *step) {
    firth_nodes reads = firth_step_reads(e->code, step);
    FIRTH_EACH (read, reads) {
        firth_variable *v = (*read)->variable;
        if (v->rank || firth_get(&e->is_set, v) || firth_get(&e->is_listed, v)) continue;
        firth_put(&e->is_listed, v, v);
        FIRTH_PUSH(e->code->arena, e->exposed, v);
    }
}

static void note_set(exposure *e, firth_variable *variable, firth_variables *set) {
    if (variable->rank || firth_get(&e->is_set, variable)) return;
    firth_put(&e->is_set, variable, variable);
    FIRTH_PUSH(e->code->arena, *set, variable);
}

/* Returns what the block surely sets, which then counts as unset again. */
static firth_variables expose(exposure *e, firth_block block) {
    firth_variables set = {0};
    FIRTH_EACH (each, block) {
        const firth_step *step = *each;
        if (step->kind != FIRTH_STEP_WHILE) note_reads(e, step);
        firth_variables in_other = expose(e, step->other);
        for (int i = 0; step->kind == FIRTH_STEP_WHILE && i < in_other.count; i++)
            note_set(e, in_other.items[i], &set);
        if (step->kind == FIRTH_STEP_WHILE) note_reads(e, step);
        if (step->kind == FIRTH_STEP_FOR) note_set(e, step->variable, &set);
        firth_variables in_body = expose(e, step->body);
        FIRTH_EACH (variable, in_body)
            if (firth_is_among(in_other, *variable)) note_set(e, *variable, &set);
        if (step->target) note_set(e, step->target->variable, &set);
    }
    FIRTH_EACH (variable, set)
        firth_put(&e->is_set, *variable, NULL);
    return set;
}

firth_variables firth_exposed_in(firth_code *c, firth_block block) {
    exposure e = {c, {.arena = c->arena}, {.arena = c->arena}, {0}};
    expose(&e, block);
    return e.exposed;
}

firth_variables firth_private_scalars(firth_code *c, firth_step *loop, const firth_map *mentions) {
    firth_variables changed = firth_changed_in(c, loop->body),
                    exposed = firth_exposed_in(c, loop->body), own = {0};
    firth_map inside = firth_mentions_of(c, loop->body);
    FIRTH_EACH (v, changed)
        if (!(*v)->rank && (*v)->role != FIRTH_INDEX && !firth_is_among(exposed, *v) &&
            firth_tally(&inside, *v) >= firth_tally(mentions, *v))
            FIRTH_PUSH(c->arena, own, *v);
    return own;
}

/* Arrays */

static void list_touches(firth_code *c, firth_block block, const firth_variable *array,
                         firth_block loops, firth_touches *all) {
    FIRTH_EACH (each, block) {
        firth_step *step = *each;
        firth_nodes reads = firth_step_reads(c, step);
        int read_count = reads.count;
        if (step->kind == FIRTH_STEP_ASSIGN) FIRTH_PUSH(c->arena, reads, step->target);
        for (int i = 0; i < reads.count; i++)
            if (array ? reads.items[i]->variable == array : reads.items[i]->variable->rank > 0)
                FIRTH_PUSH(c->arena, *all, (firth_touch){reads.items[i], loops, i == read_count});
        firth_block inner = firth_slice(loops, 0, loops.count);
        if (step->kind == FIRTH_STEP_FOR) FIRTH_PUSH(c->arena, inner, step);
        list_touches(c, step->other, array, inner, all);
        list_touches(c, step->body, array, inner, all);
    }
}

firth_touches firth_touches_of(firth_code *c, firth_block block, const firth_variable *array) {
    firth_touches all = {0};
    list_touches(c, block, array, (firth_block){0}, &all);
    return all;
}

static firth_node *extreme_within(firth_code *c, firth_block loops, firth_node *value, int sign,
                                  firth_variables changed) {
    value = firth_extreme_over(c, loops, value, sign);
    return value && !firth_uses_any(c, value, changed) && !firth_reads_memory(c, value) ? value
                                                                                        : NULL;
}

firth_node *firth_most_within(firth_code *c, firth_block loops, firth_node *value,
                              firth_variables changed) {
    firth_node *most = extreme_within(c, loops, value, 1, changed);
    if (most || value->op != FIRTH_MIN) return most;
    most = firth_most_within(c, loops, value->inputs[0], changed);
    return most ? most : firth_most_within(c, loops, value->inputs[1], changed);
}

firth_node *firth_at_least_0(firth_code *c, firth_node *size) {
    if (firth_is_non_negative(c, (firth_block){0}, size)) return size;
    if (size->op == FIRTH_LOAD && size->variable->is_size) return size;
    if (size->op == FIRTH_MAX && firth_is_constant(size->inputs[1], 0)) return size;
    return firth_greatest(c, size, firth_index(c, 0));
}

/* The further of two ends of a range, if that is plain. */
static firth_node *further(firth_code *c, firth_block loops, firth_node *a, firth_node *b,
                           int sign) {
    if (!a || !b) return NULL;
    firth_node *lead = firth_scale(c, firth_minus(c, a, b), sign);
    if (firth_is_non_negative(c, loops, lead)) return a;
    return firth_is_non_negative(c, loops, firth_scale(c, lead, -1)) ? b : NULL;
}

/* The least and the greatest subscript on an axis. */
static bool find_range(firth_code *c, firth_touches touches, int axis, firth_variables changed,
                       firth_node *ends[2]) {
    FIRTH_EACH (touch, touches)
        for (int side = 0; side < 2; side++) {
            if (touch->element->op != FIRTH_LOAD) return false;
            firth_node *end = extreme_within(c, touch->loops, touch->element->inputs[axis],
                                             side ? 1 : -1, changed);
            ends[side] = touch == touches.items
                             ? end
                             : further(c, touch->loops, ends[side], end, side ? 1 : -1);
            if (!ends[side]) return false;
        }
    return touches.count;
}

firth_window firth_whole_window(firth_code *c, const firth_variable *array) {
    firth_window w = {0};
    for (int axis = 0; axis < array->rank; axis++) {
        w.starts[axis] = firth_index(c, 0);
        w.extents[axis] = array->extents[axis];
    }
    return w;
}

firth_window firth_window_in(firth_code *c, firth_block block, const firth_variable *array) {
    firth_window w = firth_whole_window(c, array);
    firth_touches touches = firth_touches_of(c, block, array);
    firth_variables changed = firth_changed_in(c, block);
    for (int axis = 0; axis < array->rank; axis++) {
        firth_node *ends[2] = {0};
        if (!find_range(c, touches, axis, changed, ends)) continue;
        firth_node *extent = firth_offset(c, firth_minus(c, ends[1], ends[0]), 1);
        bool is_known = !firth_is_constant(array->extents[axis], FIRTH_UNKNOWN_EXTENT);
        if (is_known && 10 * firth_typical(extent) > 9 * firth_typical(array->extents[axis]))
            continue;
        w.starts[axis] = firth_without_traps(c, ends[0]);
        w.extents[axis] = firth_without_traps(c, extent);
    }
    return w;
}

/* Trips */

/* As in a[i * n + j], each trip starts past the end of the last. */
static bool has_own_range(firth_code *c, const firth_step *loop, firth_touches touches, int axis,
                          firth_variables changed) {
    firth_node *ends[2] = {0};
    if (!find_range(c, touches, axis, changed, ends)) return false;
    firth_node *next = firth_offset(c, firth_value_of(c, loop->variable), 1);
    for (int side = 0; side < 2; side++) {
        firth_node *stride = firth_slope(c, ends[side], loop->variable);
        if (!stride || stride != firth_slope(c, ends[1 - side], loop->variable)) return false;
        firth_node *gap =
            firth_minus(c, firth_substitute(c, ends[side], loop->variable, next), ends[1 - side]);
        if (firth_is_non_negative(c, touches.items->loops,
                                  firth_offset(c, firth_scale(c, gap, side ? -1 : 1), -1)))
            return true;
    }
    return false;
}

/* As in a[k * n + i] with i below n, each trip has a remainder of its own. */
static bool has_own_column(firth_code *c, const firth_step *loop, firth_touches touches) {
    if (!firth_is_non_negative(c, (firth_block){0}, loop->begin)) return false;
    FIRTH_EACH (touch, touches) {
        if (touch->element->op != FIRTH_LOAD) return false;
        firth_node *row =
            firth_minus(c, firth_flat_index(c, touch->element), firth_value_of(c, loop->variable));
        if (firth_times(c, firth_quotient(c, row, loop->end), loop->end) != row) return false;
    }
    return true;
}

bool firth_is_owned(firth_code *c, firth_step *loop, firth_touches touches) {
    if (!touches.count || firth_is_constant(firth_minus(c, loop->end, loop->begin), 1)) return true;
    firth_variables changed = firth_changed_in(c, loop->body);
    const firth_variable *array = touches.items->element->variable;
    for (int axis = 0; axis < array->rank; axis++)
        if (has_own_range(c, loop, touches, axis, changed)) return true;
    return array->rank && has_own_column(c, loop, touches);
}

bool firth_only_accumulates(firth_code *c, firth_block block, const firth_variable *variable) {
    firth_block all = firth_all_steps(c, block);
    firth_combiner shared = FIRTH_NO_COMBINER;
    int count = 0;
    FIRTH_EACH (step, all) {
        if (!(*step)->target || (*step)->target->variable != variable) continue;
        firth_combiner own = firth_combiner_of(c, *step);
        if (!own || (shared && own != shared) ||
            (own != FIRTH_SUM && firth_is_floating(variable->type)))
            return false;
        shared = own;
        count += 2;
    }
    return firth_mentions_in(c, block, variable) == count;
}

bool firth_trips_commute(firth_code *c, firth_step *loop, const firth_map *mentions,
                         const firth_map *only) {
    if (loop->kind != FIRTH_STEP_FOR || firth_has_step(loop->body, FIRTH_STEP_SWAP)) return false;
    if (!only && (firth_has_step(loop->body, FIRTH_STEP_RETURN) ||
                  firth_has_step(loop->body, FIRTH_STEP_CALL)))
        return false;
    firth_variables changed = firth_changed_in(c, loop->body);
    firth_map declared = firth_set_of(c, firth_declared_in(c, loop->body)),
              own = firth_set_of(c, firth_private_scalars(c, loop, mentions));
    FIRTH_EACH (each, changed) {
        const firth_variable *v = *each;
        if (v->role == FIRTH_INDEX || (only && !firth_get(only, v)) || firth_get(&own, v)) continue;
        if (firth_get(&declared, v) || firth_only_accumulates(c, loop->body, v)) continue;
        if (!v->rank || !firth_is_owned(c, loop, firth_touches_of(c, loop->body, v))) return false;
    }
    return true;
}

bool firth_shares_active(const firth_diff *d, firth_step *loop) {
    firth_code *c = d->code;
    firth_variables named = firth_named_in(c, loop->body),
                    changed = firth_changed_in(c, loop->body);
    FIRTH_EACH (v, named)
        if ((*v)->rank && firth_is_active(d, *v) && !firth_is_among(changed, *v) &&
            !firth_is_owned(c, loop, firth_touches_of(c, loop->body, *v)))
            return true;
    return false;
}
