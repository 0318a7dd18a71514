/* Recalling a value, by the cheapest means that there is:
 *
 *   - as it stands, if nothing changes it later;
 *   - computed again, if it is a scalar that one assignment gave;
 *   - from a copy of part of its array, made once for all the loops that only read that;
 *   - from an element of the tape, stored where it was read. */
#include "diff/reverse/reversal.h"

#include "ir/polynomial.h"
#include "maps/box.h"

enum { MOST_REPEATED_OPERATIONS = 48, MOST_MODELLED_CHANGES = 96 };

/* What a node was recalled as, from one change of its variables to the next. */
typedef struct memory {
    int since;
    const void *value;
    const struct memory *next;
} memory;

static const void *remembered(const firth_map *memories, const void *key, int since) {
    for (const memory *m = firth_get(memories, key); m; m = m->next)
        if (m->since == since) return m->value;
    return NULL;
}

static void remember(firth_map *memories, const void *key, int since, const void *value) {
    memory added = {since, value, firth_get(memories, key)};
    firth_put(memories, key, firth_duplicate(memories->arena, &added, 1, sizeof added));
}

/* The tape's arrays */

typedef struct layout {
    firth_nodes extents, forward, backward; /* the last two are subscripts */
} layout;

/* The loops from the root to the level. */
static firth_block loops_around(firth_code *c, const firth_level *level) {
    firth_block loops = level->outer ? loops_around(c, level->outer) : (firth_block){0};
    if (firth_is_loop_level(level)) FIRTH_PUSH(c->arena, loops, level->step);
    return loops;
}

/* The most that a size can be in the level, as it is known before the root's step; or NULL. */
static firth_node *most_in(const firth_reversal *r, firth_level *level, firth_node *size) {
    firth_code *c = r->code;
    if (!level->outer) return size;
    firth_place top = firth_place_in_root((firth_place){level, 0});
    firth_variables changed =
        firth_changed_in(c, firth_slice(top.level->steps, top.at, top.at + 1));
    return firth_most_within(c, loops_around(c, level), size, changed);
}

static void lay_out(const firth_reversal *r, const firth_level *level, layout *l) {
    firth_code *c = r->code;
    if (!level->outer) return;
    lay_out(r, level->outer, l);
    if (!firth_is_loop_level(level)) return;
    const firth_step *loop = level->step;
    firth_node *const *measured = firth_get(&r->measures, loop->variable);
    FIRTH_PUSH(c->arena, l->extents,
               measured ? measured[0]
                        : most_in(r, level->outer, firth_minus(c, loop->end, loop->begin)));
    FIRTH_PUSH(c->arena, l->forward, firth_minus(c, firth_index_of(c, loop), loop->begin));
    FIRTH_PUSH(c->arena, l->backward, level->trip);
}

static void merge_first_axes(firth_code *c, layout *l) {
    firth_nodes *lists[] = {&l->forward, &l->backward, &l->extents};
    for (int i = 0; i < FIRTH_COUNT(lists); i++) {
        firth_node **items = lists[i]->items, *rows = firth_times(c, items[0], l->extents.items[1]);
        items[1] = lists[i] == &l->extents ? rows : firth_plus(c, rows, items[1]);
        *lists[i] = (firth_nodes){items + 1, lists[i]->count - 1, lists[i]->count - 1};
    }
}

static void put_rows_last(firth_code *c, const firth_level *level, layout *l) {
    firth_block loops = loops_around(c, level);
    firth_nodes *lists[] = {&l->forward, &l->backward, &l->extents};
    for (int i = 0; i < FIRTH_COUNT(lists) && loops.count > 1 &&
                    loops.items[0]->variable->name == firth_row_index;
         i++) {
        FIRTH_PUSH(c->arena, *lists[i], lists[i]->items[0]);
        *lists[i] = (firth_nodes){lists[i]->items + 1, lists[i]->count - 1, lists[i]->count - 1};
    }
}

/* An extent must last as long as its array. */
static firth_node *steady_extent(firth_code *c, firth_place top, firth_node *extent) {
    extent = firth_at_least_0(c, firth_without_traps(c, extent));
    firth_nodes loads = firth_loads(c, extent);
    FIRTH_EACH (load, loads) {
        if (firth_outlasts(top, (*load)->variable) && !(*load)->variable->rank) continue;
        return firth_new_count(c, &top.level->before[top.at], "extent", extent,
                               firth_typical(extent));
    }
    return extent;
}

void firth_note_tape(firth_reversal *r, firth_variable *array, firth_tape tape) {
    firth_put(&r->tapes, array, firth_duplicate(r->code->arena, &tape, 1, sizeof tape));
}

static firth_location location_at(firth_place p) {
    const firth_block steps = p.level->steps;
    for (int at = p.at; !p.level->step && at < steps.count; at++)
        if (steps.items[at]->location.file) return steps.items[at]->location;
    return p.level->step ? p.level->step->location : FIRTH_NOWHERE;
}

/* Room for `rank` more axes of the source at each visit of the place. */
static firth_variable *new_tape(firth_reversal *r, firth_place p, const firth_variable *source,
                                int rank, firth_node *const *extents, layout *l) {
    firth_code *c = r->code;
    firth_place top = firth_place_in_root(p);
    lay_out(r, p.level, l);
    FIRTH_EACH (extent, l->extents)
        *extent = steady_extent(c, top, *extent);
    while (l->extents.count > 1 && l->extents.count + rank > FIRTH_MAX_RANK)
        merge_first_axes(c, l);
    if (!rank) put_rows_last(c, p.level, l);
    firth_variable *tape = firth_new_twin(c, "kept_", source);
    tape->rank = 0;
    FIRTH_EACH (extent, l->extents)
        tape->extents[tape->rank++] = *extent;
    for (int axis = 0; axis < rank; axis++)
        tape->extents[tape->rank++] = steady_extent(c, top, extents[axis]);
    if (!tape->rank) return tape;
    tape->is_size = false;
    firth_location location = location_at(p);
    firth_add_step(c, &top.level->before[top.at],
                   (firth_step){FIRTH_STEP_DECLARE, location, .variable = tape});
    firth_note_tape(r, tape, (firth_tape){source, location, "stores", false});
    return tape;
}

static firth_node *keep_value(firth_reversal *r, firth_place p, firth_node *load,
                              firth_node *guard) {
    firth_code *c = r->code;
    layout l = {0};
    firth_variable *tape = new_tape(r, p, load->variable, 0, NULL, &l);
    firth_block store = {0};
    firth_add_assign(c, &store, firth_element(c, tape, l.forward.items), load)->location =
        location_at(p);
    firth_add_if(c, &p.level->before[p.at], guard, store, (firth_block){0});
    return firth_element(c, tape, l.backward.items);
}

/* Scalars */

static firth_node *hold(firth_code *c, firth_level *level, const firth_variable *model,
                        firth_node *value) {
    firth_variable *holder = model ? firth_clone_variable(c, model)
                                   : firth_new_variable(c, "t", FIRTH_TEMPORARY, value->type);
    firth_step *step = firth_add_assign(c, &level->backward, firth_value_of(c, holder), value);
    step->location = location_at((firth_place){level, 0});
    return step->target;
}

static bool is_worth_repeating(firth_code *c, const firth_variable *scalar, firth_node *value) {
    if (scalar->is_passive || (scalar->is_size && value->op == FIRTH_MIN)) return false;
    if (value->op == FIRTH_CONSTANT || (value->op == FIRTH_LOAD && !value->input_count))
        return true;
    return !firth_is_floating(value->type) && !firth_reads_memory(c, value) &&
           firth_operations(c, value).count <= MOST_REPEATED_OPERATIONS;
}

/* `p` is just after a change of the scalar, or where a trip or the root begins. */
static firth_node *recall_fresh_scalar(firth_reversal *r, firth_place p, firth_node *load) {
    firth_code *c = r->code;
    const firth_variable *scalar = load->variable;
    if (!p.level->depth && firth_outlasts(p, scalar)) return load;
    const firth_step *last = p.at ? p.level->steps.items[p.at - 1] : NULL;
    bool is_assigned = last && last->kind == FIRTH_STEP_ASSIGN && p.level->depth;
    firth_node *value = is_assigned ? firth_recall(r, (firth_place){p.level, p.at - 1}, last->value)
                                    : keep_value(r, p, load, firth_truth(c, true));
    if (is_assigned && firth_is_floating(scalar->type) && last->value->input_count)
        firth_remark_on(r->diff, p.level->step->location, "recomputes its scalars");
    return is_worth_repeating(c, scalar, value) ? value : hold(c, p.level, scalar, value);
}

static firth_node *recall_scalar(firth_reversal *r, firth_place p, firth_node *load) {
    const firth_variable *scalar = load->variable;
    if (scalar->role == FIRTH_INDEX) {
        for (const firth_level *level = p.level; level->outer; level = level->outer)
            if (level->step->variable == scalar) return level->index;
        return load;
    }
    while (firth_last_change(p, scalar) < 0 && p.level->outer &&
           !(firth_is_loop_level(p.level) && firth_get(&p.level->changes, scalar)))
        p = (firth_place){p.level->outer, p.level->at};
    p.at = firth_last_change(p, scalar) + 1;
    firth_node *value = (firth_node *)remembered(&p.level->recalled, load, p.at);
    if (value) return value;
    value = recall_fresh_scalar(r, p, load);
    remember(&p.level->recalled, load, p.at, value);
    return value;
}

/* Parts of arrays */

/* Steps of one level. */
typedef struct stretch {
    firth_place first;
    int end;
} stretch;

static firth_block steps_of(stretch s) {
    return firth_slice(s.first.level->steps, s.first.at, s.end);
}

/* The widest around p in which nothing changes the array. */
static stretch quiet_stretch(firth_place p, const firth_variable *array) {
    while (p.level->outer && !firth_get(&p.level->changes, array) &&
           firth_next_change((firth_place){p.level->outer, p.level->at}, array) > p.level->at)
        p = (firth_place){p.level->outer, p.level->at};
    return (stretch){{p.level, firth_last_change(p, array) + 1}, firth_next_change(p, array)};
}

/* Where the window has no bound that is known in time, it takes the whole axis. */
static firth_window bounded_window(const firth_reversal *r, stretch s, const firth_variable *array,
                                   firth_node **most) {
    firth_code *c = r->code;
    firth_window whole = firth_whole_window(c, array),
                 w = array->ring ? whole : firth_window_in(c, steps_of(s), array);
    firth_node *const *measured = firth_get(&r->measures, array);
    for (int axis = 0; axis < array->rank; axis++) {
        most[axis] = most_in(r, s.first.level, w.extents[axis]);
        if (most[axis]) continue;
        w.starts[axis] = whole.starts[axis];
        w.extents[axis] = whole.extents[axis];
        most[axis] = most_in(r, s.first.level, w.extents[axis]);
        if (!most[axis]) most[axis] = measured[axis];
    }
    return w;
}

firth_node *firth_stored_element(firth_code *c, const firth_stored *stored,
                                 firth_node *const *subscripts) {
    firth_node *at[FIRTH_MAX_RANK];
    int lead = stored->lead.count;
    for (int axis = 0; axis < stored->kept->rank; axis++)
        at[axis] = axis < lead
                       ? stored->lead.items[axis]
                       : firth_minus(c, subscripts[axis - lead], stored->starts[axis - lead]);
    return firth_element(c, stored->kept, at);
}

/* The loops run over the part of the window that is inside the array. */
static void add_window_copy(firth_code *c, firth_place p, firth_variable *array, firth_window w,
                            const firth_stored *to) {
    firth_block *block = &p.level->before[p.at];
    firth_node *at[FIRTH_MAX_RANK], *zero = firth_index(c, 0);
    for (int axis = 0; axis < array->rank; axis++) {
        firth_node *start = w.starts[axis], *room = firth_minus(c, array->extents[axis], start);
        firth_node *begin = firth_at_least_0(c, firth_scale(c, start, -1));
        firth_step *loop = firth_add_for(c, block, "i", start == zero ? zero : begin,
                                         firth_least(c, w.extents[axis], room));
        loop->location = location_at(p);
        at[axis] = firth_plus(c, start, firth_index_of(c, loop));
        block = &loop->body;
    }
    firth_add_assign(c, block, firth_stored_element(c, to, at), firth_element(c, array, at));
}

static firth_stored copy_of(firth_reversal *r, stretch s, firth_variable *array) {
    firth_code *c = r->code;
    firth_place p = s.first;
    int key = p.at * 2 + (firth_next_change(p, array) < s.end);
    const firth_stored *known = remembered(&p.level->copied, array, key);
    if (known) return *known;
    firth_node *most[FIRTH_MAX_RANK];
    firth_window w = bounded_window(r, s, array, most);
    layout l = {0};
    firth_stored stored = {new_tape(r, p, array, array->rank, most, &l), l.forward, {0}};
    for (int axis = 0; axis < array->rank; axis++)
        stored.starts[axis] = w.starts[axis];
    add_window_copy(c, p, array, w, &stored);
    ((firth_tape *)firth_get(&r->tapes, stored.kept))->lacks_length = firth_lacks_length(array);
    stored.lead = l.backward;
    for (int axis = 0; axis < array->rank; axis++)
        stored.starts[axis] = firth_recall(r, p, w.starts[axis]);
    remember(&p.level->copied, array, key, firth_duplicate(c->arena, &stored, 1, sizeof stored));
    return stored;
}

firth_stored firth_recall_array(firth_reversal *r, firth_place p, int end, firth_variable *array) {
    if (firth_next_change(p, array) < end) return copy_of(r, (stretch){p, end}, array);
    if (!firth_outlasts(p, array)) return copy_of(r, quiet_stretch(p, array), array);
    firth_stored whole = {array, {0}, {0}};
    for (int axis = 0; axis < array->rank; axis++)
        whole.starts[axis] = firth_index(r->code, 0);
    return whole;
}

/* Elements */

/* Of the root's steps from `top` to the last that changes the array; or NULL. */
static const firth_nest *model_changes(const firth_reversal *r, firth_place top,
                                       const firth_variable *array) {
    firth_block steps = top.level->steps;
    int first = firth_next_change(top, array), last = top.at;
    if (first < steps.count &&
        firth_is_among(firth_declared_in(r->code, firth_slice(steps, first, first + 1)), array))
        return NULL;
    for (int at = first, count = 0; at < steps.count;
         at = firth_next_change((firth_place){top.level, at + 1}, array)) {
        if (++count > MOST_MODELLED_CHANGES) return NULL;
        last = at;
    }
    return firth_model_array(r->poly, firth_slice(steps, top.at, last + 1), array);
}

/* As with the rows of a trajectory, the array may change where the element does not. */
static bool element_outlasts(const firth_reversal *r, firth_place p, const firth_node *element,
                             bool is_stored) {
    const firth_variable *array = element->variable;
    if (firth_outlasts((firth_place){p.level, p.at + is_stored}, array)) return true;
    firth_place top = firth_place_in_root(p);
    if (array->ring) return false;
    firth_level *root = top.level;
    const void *model = remembered(&root->models, array, top.at);
    if (!model) {
        model = model_changes(r, top, array);
        remember(&root->models, array, top.at, model = model ? model : root);
    }
    return model != root && !firth_is_overwritten(model, firth_step_at(p), element, is_stored);
}

/* As in a sweep, does each trip of the level change just a few elements? */
static bool changes_few(firth_code *c, const firth_level *level, const firth_variable *array) {
    while (level->outer && !firth_is_loop_level(level))
        level = level->outer;
    if (!level->outer || array->ring) return false;
    firth_touches touches = firth_touches_of(c, level->steps, array);
    FIRTH_EACH (touch, touches)
        if (touch->is_store && touch->loops.count) return false;
    return true;
}

/* Unknown sizes are all guessed alike, so a sweep's short row may seem to read its whole array. */
static bool is_worth_a_copy(const firth_reversal *r, stretch s, const firth_variable *array) {
    firth_code *c = r->code;
    if (s.first.at == s.end || firth_lacks_length(array) || array->rank == FIRTH_MAX_RANK)
        return false;
    firth_node *most[FIRTH_MAX_RANK];
    bounded_window(r, s, array, most);
    double size = 1, reads = 0;
    for (int axis = 0; axis < array->rank; axis++)
        size *= (double)firth_typical(most[axis]);
    firth_touches touches = firth_touches_of(c, steps_of(s), array);
    bool is_in_loop = false;
    FIRTH_EACH (touch, touches) {
        reads += firth_typical_count(touch->loops);
        is_in_loop |= touch->loops.count;
    }
    return is_in_loop && size <= (changes_few(c, s.first.level, array) ? 0.05 : 1.5) * reads;
}

static bool is_steady_in(firth_code *c, const firth_level *level, firth_node *element) {
    firth_nodes loads = firth_loads(c, element);
    FIRTH_EACH (load, loads)
        if (firth_get(&level->changes, (*load)->variable) ||
            (*load)->variable == level->step->variable)
            return false;
    return !firth_has_step(level->steps, FIRTH_STEP_RETURN);
}

/* It is stored outside the loops that would only store it again. */
static firth_node *keep_element(firth_reversal *r, firth_place p, firth_node *element) {
    firth_code *c = r->code;
    firth_node *is_read = firth_truth(c, true);
    while (firth_is_loop_level(p.level) && is_steady_in(c, p.level, element) &&
           is_steady_in(c, p.level, is_read)) {
        is_read = firth_both(c, is_read, firth_less(c, p.level->step->begin, p.level->step->end));
        p = (firth_place){p.level->outer, p.level->at};
    }
    if (!firth_is_constant(is_read, true)) return keep_value(r, p, element, is_read);
    int since = -1;
    firth_nodes loads = firth_loads(c, element);
    FIRTH_EACH (load, loads)
        if (firth_last_change(p, (*load)->variable) > since)
            since = firth_last_change(p, (*load)->variable);
    firth_node *kept = (firth_node *)remembered(&p.level->recalled, element, since);
    if (!kept)
        remember(&p.level->recalled, element, since, kept = keep_value(r, p, element, is_read));
    return kept;
}

static void recall_inputs(firth_reversal *r, firth_place p, firth_map *done, const firth_node *node,
                          firth_node **inputs) {
    for (int i = 0; i < node->input_count; i++) {
        inputs[i] = firth_recall_within(r, p, done, node->inputs[i]);
        if (node->op == FIRTH_LOAD) inputs[i] = firth_canonical(r->code, inputs[i]);
    }
}

static firth_node *recall_element(firth_reversal *r, firth_place p, firth_map *done,
                                  firth_node *element) {
    firth_variable *array = element->variable;
    firth_node *at[FIRTH_MAX_RANK] = {0};
    if (element_outlasts(r, p, element, false)) {
        recall_inputs(r, p, done, element, at);
        return firth_element(r->code, array, at);
    }
    if (firth_next_change(p, array) == p.at || !is_worth_a_copy(r, quiet_stretch(p, array), array))
        return keep_element(r, p, element);
    firth_stored stored = copy_of(r, quiet_stretch(p, array), array);
    recall_inputs(r, p, done, element, at);
    return firth_stored_element(r->code, &stored, at);
}

firth_node *firth_recall_stored(firth_reversal *r, firth_place p) {
    const firth_node *target = firth_step_at(p)->target;
    if (!element_outlasts(r, p, target, true)) return NULL;
    firth_node *at[FIRTH_MAX_RANK];
    recall_inputs(r, p, &(firth_map){.arena = r->code->arena}, target, at);
    return firth_element(r->code, target->variable, at);
}

/* Expressions */

/* Nothing that is recalled changes afterwards, so each real is computed once. */
static firth_node *share(firth_code *c, firth_level *level, firth_node *value) {
    if (!firth_is_floating(value->type) || !firth_is_arithmetic(value)) return value;
    for (const firth_level *around = level; around; around = around->outer)
        if (firth_get(&around->held, value)) return firth_get(&around->held, value);
    firth_node *holder = hold(c, level, NULL, value);
    firth_put(&level->held, value, holder);
    return holder;
}

firth_node *firth_recall_within(firth_reversal *r, firth_place p, firth_map *done,
                                firth_node *node) {
    firth_node *value = node->op == FIRTH_CONSTANT ? node : firth_get(done, node), *inputs[3];
    if (value) return value;
    if (node->op == FIRTH_LOAD) {
        value = node->input_count ? recall_element(r, p, done, node) : recall_scalar(r, p, node);
    } else {
        recall_inputs(r, p, done, node, inputs);
        value = share(r->code, p.level, firth_with_inputs(r->code, node, inputs));
    }
    firth_put(done, node, value);
    return value;
}

firth_node *firth_recall(firth_reversal *r, firth_place p, firth_node *node) {
    firth_node *value = firth_recall_within(r, p, &(firth_map){.arena = r->code->arena}, node);
    return value->type == FIRTH_I64 ? firth_canonical(r->code, value) : value;
}
