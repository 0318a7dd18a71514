/* What depends only on weights runs once, at load. Maps that are alike, and read the same weights,
 * share one array. A map that only spreads a few values over many stays: it is cheaper inlined. */
#include "maps/maps.h"

#include "ir/scratch.h"
#include "ir/structure.h"

enum { MOST_SPREAD = 4, FEW_ELEMENTS = 64 };

bool firth_is_weight(const firth_maps *m, const firth_variable *array) {
    return m->is_loaded && (array->role == FIRTH_DATA || firth_get(&m->prepared, array));
}

bool firth_reads_only_weights(const firth_maps *m, firth_node *node) {
    firth_nodes loads = firth_loads(m->code, node);
    FIRTH_EACH (load, loads)
        if ((*load)->variable->rank && !firth_is_weight(m, (*load)->variable)) return false;
    return firth_reads_memory(m->code, node);
}

bool firth_reads_by_data(firth_code *c, firth_block steps) {
    firth_variables changed = firth_changed_in(c, steps), scalars = {0};
    FIRTH_EACH (variable, changed)
        if ((*variable)->role != FIRTH_INDEX) FIRTH_PUSH(c->arena, scalars, *variable);
    firth_nodes elements = firth_elements_read(c, steps);
    FIRTH_EACH (element, elements) {
        firth_node *position = firth_flat_index(c, *element);
        if (firth_reads_memory(c, position) || firth_uses_any(c, position, scalars)) return true;
    }
    return false;
}

static bool is_known_at_load(const firth_maps *m, firth_block steps) {
    firth_variables named = firth_named_in(m->code, steps);
    firth_map own = firth_set_of(m->code, firth_changed_in(m->code, steps));
    FIRTH_EACH (variable, named)
        if (!firth_get(&own, *variable) && !firth_is_weight(m, *variable)) return false;
    return m->is_loaded && !firth_reads_by_data(m->code, steps);
}

/* Returns `array`, which the steps define, or an earlier one that holds the same. */
static firth_variable *prepare(firth_maps *m, firth_variable *array, firth_block steps) {
    firth_code *c = m->code;
    firth_block whole = {0};
    firth_add_declare(c, &whole, array);
    firth_add_steps(c, &whole, steps);
    firth_structure structure = firth_structure_of(c, whole);
    firth_text recipe = {.arena = c->arena};
    firth_print(&recipe, "%s", structure.text);
    FIRTH_EACH (variable, structure.variables)
        if (firth_is_weight(m, *variable)) firth_print(&recipe, " %d", (*variable)->id);
    firth_variable *same = firth_look_up(&m->recipes, firth_string(&recipe));
    if (same) return same;
    firth_arena *lasting = m->prepared.arena;
    firth_enter_word(&m->recipes, firth_format(lasting, "%s", firth_string(&recipe)), array);
    firth_put(&m->prepared, array, array);
    whole = firth_copy_block(lasting, whole);
    FIRTH_EACH (step, whole)
        FIRTH_PUSH(lasting, m->preparation, *step);
    return array;
}

firth_variable *firth_define_array(firth_maps *m, const char *name, firth_box box,
                                   firth_node *value, firth_block *block) {
    firth_code *c = m->code;
    /* A packed operand may have more loops than an array can have axes. */
    firth_node *count = firth_trips_of(c, box.loops), *position = firth_position_in(c, box.loops);
    firth_variable *array = firth_new_buffer(c, name, value->type, 1, &count);
    firth_add_assign(c, &box.body, firth_element(c, array, &position), value);
    firth_block steps = {0};
    firth_add_box(c, &steps, box);
    if (is_known_at_load(m, steps)) return prepare(m, array, steps);
    firth_add_declare(c, block, array);
    firth_add_steps(c, block, steps);
    return array;
}

static bool only_spreads(firth_code *c, firth_box box) {
    double read = 0, count = firth_typical_count(box.loops);
    firth_nodes elements = firth_elements_read(c, box.body);
    FIRTH_EACH (element, elements)
        read += firth_typical_length((*element)->variable);
    if (!elements.count && box.body.count == 1 && box.body.items[0]->value->op == FIRTH_CONSTANT)
        return true;
    return count > FEW_ELEMENTS && count > MOST_SPREAD * read && !firth_has_loop(box.body);
}

typedef struct hoister {
    firth_maps *maps;
    firth_map stores;
    firth_rewriter shared; /* gives an array the name of its earlier twin */
    firth_map hoisted;
} hoister;

static bool try_to_hoist(hoister *h, firth_step *step) {
    firth_maps *m = h->maps;
    firth_box box = firth_open_box(m->code, step);
    firth_variable *array = firth_defined_array(m->code, &h->stores, box);
    firth_block one = firth_single(m->code, step);
    if (!array || !is_known_at_load(m, one) || only_spreads(m->code, box)) return false;
    firth_variable *kept = prepare(m, array, one);
    if (kept != array) {
        firth_put(&h->shared.renamed, array, kept);
        /* An element with constant subscripts has been seen already, under its old name. */
        h->shared.done = (firth_map){.arena = h->shared.done.arena};
    }
    firth_put(&h->hoisted, array, array);
    firth_remark(m, step->location, "what needs only weights is computed at load");
    return true;
}

static firth_block hoist_from(hoister *h, firth_block block) {
    firth_code *c = h->maps->code;
    firth_block steps = {0}, kept = {0};
    FIRTH_EACH (each, block) {
        if (firth_is_plan_control(*each)) {
            firth_step *control = firth_rewrite_step(&h->shared, *each);
            control->other = hoist_from(h, control->other);
            control->body = hoist_from(h, control->body);
            FIRTH_PUSH(c->arena, steps, control);
            continue;
        }
        firth_step *step = firth_rewrite_block(&h->shared, firth_single(c, *each)).items[0];
        if (!firth_is_box(step) || !try_to_hoist(h, step)) FIRTH_PUSH(c->arena, steps, step);
        /* What follows a sure fault need not be safe to run. */
        if (step->kind == FIRTH_STEP_RETURN) break;
    }
    FIRTH_EACH (step, steps)
        if ((*step)->kind != FIRTH_STEP_DECLARE || !firth_get(&h->hoisted, (*step)->variable))
            FIRTH_PUSH(c->arena, kept, *step);
    return kept;
}

void firth_hoist_weights(firth_maps *m) {
    firth_code *c = m->code;
    hoister h = {m, firth_count_stores(c, c->body), firth_new_rewriter(c), {.arena = c->arena}};
    c->body = hoist_from(&h, c->body);
}
