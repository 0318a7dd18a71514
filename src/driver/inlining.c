#include "driver/inlining.h"

#include "ir/polynomial.h"
#include "maps/maps.h"

static bool needs_only_weights(const firth_inlinable *callee, const firth_map *stores,
                               firth_step *nest) {
    firth_code *c = callee->program.code;
    firth_variable *array = nest->kind == FIRTH_STEP_FOR
                                ? firth_defined_array(c, stores, firth_open_nest(c, nest))
                                : NULL;
    firth_block one = firth_single(c, nest);
    if (!array || firth_has_step(one, FIRTH_STEP_RETURN) || firth_carried_scalars(c, one).count)
        return false;
    firth_variables named = firth_named_in(c, one), changed = firth_changed_in(c, one);
    FIRTH_EACH (each, named) {
        bool is_own = firth_is_among(changed, *each) && (!(*each)->rank || *each == array);
        if (!is_own && (*each)->role != FIRTH_DATA && !firth_get(&callee->is_shared, *each))
            return false;
    }
    return !firth_reads_by_data(c, one);
}

/* Left inside the caller's loops, each view of the weights would go on the tape in each trip. */
static void split_steps(firth_inlinable *callee) {
    firth_code *c = callee->program.code;
    firth_map stores = firth_count_stores(c, c->body);
    firth_block others = {0};
    FIRTH_EACH (step, c->body) {
        if (!needs_only_weights(callee, &stores, *step)) {
            FIRTH_PUSH(c->arena, others, *step);
            continue;
        }
        firth_variable *array = firth_store_of(firth_open_nest(c, *step))->target->variable;
        firth_put(&callee->is_shared, array, array);
        firth_add_declare(c, &callee->once, array);
        FIRTH_PUSH(c->arena, callee->once, *step);
    }
    firth_add_steps(c, &callee->each_call, c->checks);
    FIRTH_EACH (step, others)
        if ((*step)->kind != FIRTH_STEP_DECLARE ||
            !firth_get(&callee->is_shared, (*step)->variable))
            FIRTH_PUSH(c->arena, callee->each_call, *step);
}

firth_inlinable *firth_new_inlinable(firth_arena *arena, const firth_program *program) {
    firth_inlinable *callee = FIRTH_NEW(arena, firth_inlinable);
    *callee = (firth_inlinable){*program, {.arena = arena}, {.arena = arena}, .first_fault = -1};
    split_steps(callee);
    return callee;
}

firth_variable *firth_counterpart(firth_inliner *in, firth_variable *original) {
    bool is_table = original->role == FIRTH_DATA || firth_get(&in->callee->is_shared, original);
    firth_variable *copy = firth_get(&in->importer.variables, original);
    if (copy) return copy;
    copy = is_table ? firth_get(&in->callee->tables, original) : NULL;
    if (!copy) copy = firth_clone_variable(in->code, original);
    firth_put(&in->importer.variables, original, copy);
    if (is_table) firth_put(&in->callee->tables, original, copy);
    if (is_table) copy->role = original->role;
    if (original->ring) copy->ring = firth_counterpart(in, original->ring);
    firth_nodes loads = firth_extent_reads(in->callee->program.code, original);
    FIRTH_EACH (load, loads)
        firth_counterpart(in, (*load)->variable);
    for (int axis = 0; axis < original->rank; axis++)
        copy->extents[axis] = firth_canonical(
            in->code, firth_import_expression(&in->importer, original->extents[axis]));
    return copy;
}

static firth_block import_steps(firth_inliner *in, firth_block steps) {
    firth_code *c = in->code;
    firth_variables named = firth_named_in(in->callee->program.code, steps);
    FIRTH_EACH (variable, named)
        firth_counterpart(in, *variable);
    firth_block copy = firth_import_block(&in->importer, steps), all = firth_all_steps(c, copy);
    FIRTH_EACH (each, all) {
        firth_step *step = *each;
        if (step->kind == FIRTH_STEP_FOR)
            step->variable->typical = firth_typical(step->begin) / 2 + firth_typical(step->end) / 2;
        if (step->kind == FIRTH_STEP_RETURN && step->value->constant.integer >= FIRTH_FIRST_FAULT)
            step->value = firth_number(c->pool, FIRTH_I32,
                                       step->value->constant.integer + in->callee->first_fault);
    }
    firth_rewriter settle_branches = firth_new_rewriter(c);
    return firth_rewrite_block(&settle_branches, copy);
}

static void adopt(firth_inliner *in, firth_block *start) {
    firth_program *caller = in->caller, *own = &in->callee->program;
    firth_arena *arena = in->code->arena;
    if (in->callee->first_fault >= 0) return;
    in->callee->first_fault = caller->faults.count;
    FIRTH_EACH (fault, own->faults)
        FIRTH_PUSH(arena, caller->faults, *fault);
    firth_add_steps(in->code, start, import_steps(in, in->callee->once));
    FIRTH_EACH (node, own->nodes)
        FIRTH_PUSH(arena, caller->nodes, *node);
    FIRTH_EACH (weight, own->weights)
        FIRTH_PUSH(arena, caller->weights,
                   (firth_weight){weight->port, firth_counterpart(in, weight->table)});
}

static void bind_size(firth_inliner *in, int index, firth_node *argument, firth_block *block) {
    firth_code *c = in->code, *own = in->callee->program.code;
    firth_node *size = firth_widen(c, argument, NULL);
    if (!firth_is_non_negative(c, (firth_block){0}, size))
        firth_add_fault(in->caller, block, firth_at_most(c, firth_index(c, 0), size),
                        (firth_fault){in->location, "a model is given a negative size", false});
    if (!firth_is_known_at_entry(c, size)) {
        firth_variable *held = firth_new_variable(c, "size", FIRTH_TEMPORARY, FIRTH_I64);
        held->is_size = held->is_passive = true;
        held->typical = firth_typical(size);
        size = firth_add_assign(c, block, firth_value_of(c, held), size)->target;
    }
    firth_put(&in->importer.done, firth_value_of(own, own->arguments.items[index]), size);
}

firth_inliner firth_start_inlining(firth_program *caller, firth_inlinable *callee,
                                   firth_location location, firth_node *const *sizes,
                                   firth_block *start, firth_block *block) {
    firth_inliner in = {caller, caller->code, callee, firth_new_importer(caller->code), location};
    for (int i = 0; i < callee->program.sizes.count; i++)
        bind_size(&in, i, sizes[i], block);
    adopt(&in, start);
    return in;
}

void firth_add_callee(firth_inliner *in, firth_block *block) {
    firth_add_steps(in->code, block, import_steps(in, in->callee->each_call));
}
