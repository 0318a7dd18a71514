#include "maps/box.h"

#include "ir/polynomial.h"

#include <stdlib.h>

static bool holds_plan_step(firth_block block) {
    FIRTH_EACH (step, block)
        if ((*step)->kind == FIRTH_STEP_DECLARE || (*step)->kind == FIRTH_STEP_SWAP ||
            (*step)->kind == FIRTH_STEP_RETURN || (*step)->kind == FIRTH_STEP_GROUP ||
            (*step)->external || firth_is_box(*step) || holds_plan_step((*step)->body) ||
            holds_plan_step((*step)->other))
            return true;
    return false;
}

bool firth_is_plan_control(const firth_step *step) {
    if (step->kind == FIRTH_STEP_IF) return true;
    if (firth_is_box(step) || step->kind == FIRTH_STEP_GROUP || step->style.is_kernel) return false;
    return holds_plan_step(step->body) || holds_plan_step(step->other);
}

firth_box firth_open_box(firth_code *c, firth_step *step) {
    firth_box box = {.body = firth_single(c, step), .location = step->location};
    while (box.body.count == 1 && firth_is_box(box.body.items[0])) {
        FIRTH_PUSH(c->arena, box.loops, box.body.items[0]);
        box.body = box.body.items[0]->body;
    }
    box.body.capacity = box.body.count;
    return box;
}

firth_box firth_open_nest(firth_code *c, firth_step *step) {
    firth_box nest = {.body = firth_single(c, step), .location = step->location};
    firth_variables changed = firth_changed_in(c, nest.body);
    while (nest.body.count == 1) {
        const firth_step *loop = nest.body.items[0];
        if (loop->kind != FIRTH_STEP_FOR || !firth_is_constant(loop->begin, 0) ||
            firth_uses_any(c, loop->end, changed))
            break;
        nest.body = firth_add_step(c, &nest.loops, *loop)->body;
    }
    return nest;
}

void firth_add_box(firth_code *c, firth_block *block, firth_box box) {
    FIRTH_EACH (each, box.loops) {
        firth_step *loop = firth_add_step(c, block, **each);
        if (!loop->location.line || each == box.loops.items) loop->location = box.location;
        loop->body = (firth_block){0};
        block = &loop->body;
    }
    firth_add_steps(c, block, box.body);
}

firth_node *firth_extend_box(firth_code *c, firth_box *box, const char *index, firth_node *count) {
    firth_step *loop = firth_add_for(c, &box->loops, index, firth_index(c, 0), count);
    loop->style.is_independent = true;
    return firth_index_of(c, loop);
}

bool firth_holds_box(firth_block block) {
    FIRTH_EACH (step, block)
        if (firth_is_box(*step)) return true;
    return false;
}

firth_step *firth_store_of(firth_box box) {
    firth_step *last = box.body.count ? box.body.items[box.body.count - 1] : NULL;
    return last && last->kind == FIRTH_STEP_ASSIGN && last->target->input_count ? last : NULL;
}

bool firth_fills_array(firth_code *c, firth_box box) {
    const firth_step *store = firth_store_of(box);
    if (!store || firth_has_step(box.body, FIRTH_STEP_DECLARE)) return false;
    const firth_node *target = store->target;
    if (target->input_count != target->variable->rank) return false; /* a flat index */
    for (int axis = 0; axis < target->variable->rank; axis++) {
        const firth_node *extent = firth_canonical(c, target->variable->extents[axis]);
        bool is_filled = firth_is_constant(extent, 1) && firth_is_constant(target->inputs[axis], 0);
        FIRTH_EACH (loop, box.loops)
            is_filled |= (*loop)->end == extent && target->inputs[axis] == firth_index_of(c, *loop);
        for (int other = 0; other < axis; other++)
            is_filled &=
                target->inputs[other] != target->inputs[axis] || firth_is_constant(extent, 1);
        if (!is_filled) return false;
    }
    return true;
}

firth_block firth_instantiate_body(firth_rewriter *r, firth_block body) {
    firth_variables changed = firth_changed_in(r->code, body);
    FIRTH_EACH (each, changed)
        if (!(*each)->rank && !firth_get(&r->done, firth_value_of(r->code, *each)))
            firth_put(&r->renamed, *each, firth_clone_variable(r->code, *each));
    return firth_rewrite_block(r, body);
}

/* With remainders as x - n * (x / n), the digits cancel wherever they only make a flat offset. */
void firth_replace_indices(firth_rewriter *r, firth_block loops, firth_node *position) {
    firth_code *c = r->code;
    for (int i = loops.count - 1; i >= 0; i--) {
        firth_node *count = loops.items[i]->end;
        firth_node *rest = i ? firth_divide_down(c, position, count) : firth_index(c, 0);
        firth_replace(r, loops.items[i]->variable,
                      firth_minus(c, position, firth_times(c, rest, count)));
        position = rest;
    }
}

firth_node *firth_trips_of(firth_code *c, firth_block loops) {
    firth_node *count = firth_index(c, 1);
    FIRTH_EACH (loop, loops)
        count = firth_times(c, count, (*loop)->end);
    return count;
}

firth_node *firth_position_in(firth_code *c, firth_block loops) {
    firth_node *position = firth_index(c, 0);
    FIRTH_EACH (loop, loops)
        position = firth_plus(c, firth_times(c, position, (*loop)->end), firth_index_of(c, *loop));
    return position;
}

static double at_least_one(int64_t count) {
    return count > 1 ? (double)count : 1;
}

double firth_typical_count(firth_block loops) {
    double count = 1;
    FIRTH_EACH (loop, loops)
        count *= at_least_one(firth_typical((*loop)->end) - firth_typical((*loop)->begin));
    return count;
}

double firth_typical_length(const firth_variable *array) {
    double length = 1;
    for (int axis = 0; axis < array->rank; axis++)
        length *= at_least_one(firth_typical(array->extents[axis]));
    return length;
}

int64_t firth_typical_stride(firth_code *c, const firth_node *element, firth_variable *index) {
    const firth_node *slope = firth_slope(c, firth_flat_index(c, element), index);
    if (!slope) return -1;
    int64_t stride = llabs(firth_typical(slope));
    return slope->op == FIRTH_CONSTANT || stride > 1 ? stride : 2;
}

void firth_sort_by_stride(firth_code *c, firth_block loops, const firth_node *element) {
    for (int i = 0; i < loops.count; i++)
        for (int j = i + 1; j < loops.count; j++) {
            int64_t outer = firth_typical_stride(c, element, loops.items[i]->variable);
            if (outer <= 0 || outer >= firth_typical_stride(c, element, loops.items[j]->variable))
                continue;
            firth_step *swapped = loops.items[i];
            loops.items[i] = loops.items[j];
            loops.items[j] = swapped;
        }
}

firth_nodes firth_elements_read(firth_code *c, firth_block block) {
    firth_block all = firth_all_steps(c, block);
    firth_map seen = {.arena = c->arena};
    firth_nodes elements = {0};
    FIRTH_EACH (step, all) {
        firth_nodes reads = firth_step_reads(c, *step);
        FIRTH_EACH (read, reads) {
            if (!(*read)->input_count || firth_get(&seen, *read)) continue;
            firth_put(&seen, *read, *read);
            FIRTH_PUSH(c->arena, elements, *read);
        }
    }
    return elements;
}

bool firth_divides_by_any(firth_code *c, firth_node *node, firth_variables indices) {
    firth_nodes expressions = {0}, loads = firth_loads(c, node);
    FIRTH_PUSH(c->arena, expressions, node);
    FIRTH_EACH (load, loads)
        for (int axis = 0; axis < (*load)->input_count; axis++)
            FIRTH_PUSH(c->arena, expressions, (*load)->inputs[axis]);
    FIRTH_EACH (expression, expressions) {
        firth_nodes operations = firth_operations(c, *expression);
        FIRTH_EACH (each, operations)
            if ((*each)->op == FIRTH_FLOOR_DIVIDE && firth_uses_any(c, *each, indices)) return true;
    }
    return false;
}

firth_variables firth_indices_of(firth_code *c, firth_block loops) {
    firth_variables indices = {0};
    FIRTH_EACH (loop, loops)
        FIRTH_PUSH(c->arena, indices, (*loop)->variable);
    return indices;
}

/* What is set inside a loop or on one side of a branch does not count as set after it. */
static void find_exposed(firth_code *c, firth_block block, firth_map *is_set,
                         firth_variables *exposed) {
    firth_variables set_here = {0};
    FIRTH_EACH (each, block) {
        const firth_step *step = *each;
        firth_nodes reads = firth_step_reads(c, step);
        FIRTH_EACH (read, reads)
            if (!firth_get(is_set, (*read)->variable))
                FIRTH_PUSH(c->arena, *exposed, (*read)->variable);
        find_exposed(c, step->body, is_set, exposed);
        find_exposed(c, step->other, is_set, exposed);
        if (step->kind != FIRTH_STEP_ASSIGN || firth_get(is_set, step->target->variable)) continue;
        firth_put(is_set, step->target->variable, step);
        FIRTH_PUSH(c->arena, set_here, step->target->variable);
    }
    FIRTH_EACH (variable, set_here)
        firth_put(is_set, *variable, NULL);
}

firth_variables firth_carried_scalars(firth_code *c, firth_block block) {
    firth_variables exposed = {0}, carried = {0};
    find_exposed(c, block, &(firth_map){.arena = c->arena}, &exposed);
    firth_map assigned = {.arena = c->arena};
    firth_block all = firth_all_steps(c, block);
    FIRTH_EACH (step, all)
        if ((*step)->kind == FIRTH_STEP_ASSIGN || ((*step)->external && (*step)->target))
            firth_put(&assigned, (*step)->target->variable, *step);
    FIRTH_EACH (variable, exposed) {
        if ((*variable)->rank || (*variable)->role == FIRTH_INDEX ||
            !firth_get(&assigned, *variable))
            continue;
        FIRTH_PUSH(c->arena, carried, *variable);
        firth_put(&assigned, *variable, NULL);
    }
    return carried;
}
