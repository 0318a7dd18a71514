/* Stores across forks, loops and branches. */
#include "front/dfg/lower/lowering.h"

firth_node *firth_dfg_flatten(dfg_lowering *l, int rank, const int64_t *extents,
                              firth_node *const *index) {
    firth_node *flat = firth_dfg_index(l, 0);
    for (int axis = 0; axis < rank; axis++) {
        flat = firth_binary(l->g, FIRTH_MULTIPLY, flat, firth_dfg_index(l, extents[axis]));
        flat = firth_binary(l->g, FIRTH_ADD, flat, index[axis]);
    }
    return flat;
}

/* An axis of one element needs no fork. */
dfg_nest firth_dfg_open_nest(dfg_lowering *l, int rank, const int64_t *extents,
                             dfg_store *written) {
    dfg_nest nest = {rank, .stores = {firth_dfg_base(written), l->fault, l->has_faulted}};

    for (int axis = 0; axis < rank; axis++) {
        nest.index[axis] = firth_dfg_index(l, 0);
        if (extents[axis] == 1) continue;
        nest.index[axis] =
            firth_begin_fork(l->g, nest.index[axis], firth_dfg_index(l, extents[axis]));
        for (int i = 0; i < FIRTH_COUNT(nest.stores); i++)
            nest.carried[axis][i] = nest.stores[i]->version =
                firth_carry(l->g, nest.stores[i]->version);
    }
    nest.flat = firth_dfg_flatten(l, rank, extents, nest.index);
    return nest;
}

void firth_dfg_close_nest(dfg_lowering *l, const dfg_nest *nest) {
    for (int axis = nest->rank - 1; axis >= 0; axis--) {
        firth_node *const *carried = nest->carried[axis];
        for (int i = 0; i < FIRTH_COUNT(nest->stores) && carried[i]; i++) {
            firth_set_next(carried[i], nest->stores[i]->version);
            nest->stores[i]->version = carried[i];
        }
        if (carried[0]) firth_end_fork(l->g);
    }
}

dfg_versions firth_dfg_save(dfg_lowering *l) {
    dfg_versions versions = {l->listed.count,
                             FIRTH_NEW_ARRAY(l->arena, firth_node *, l->listed.count)};
    for (int i = 0; i < versions.count; i++)
        versions.nodes[i] = l->listed.items[i]->version;
    return versions;
}

void firth_dfg_restore(dfg_lowering *l, dfg_versions versions) {
    firth_dfg_unlist(l, versions.count);
    for (int i = 0; i < versions.count; i++)
        l->listed.items[i]->version = versions.nodes[i];
}

/* The passes drop those that the loop turns out not to change. */
dfg_versions firth_dfg_carry_all(dfg_lowering *l) {
    FIRTH_EACH (store, l->listed)
        (*store)->version = firth_carry(l->g, (*store)->version);
    return firth_dfg_save(l);
}

void firth_dfg_set_all_next(dfg_lowering *l, dfg_versions carried) {
    for (int i = 0; i < carried.count; i++)
        firth_set_next(carried.nodes[i], l->listed.items[i]->version);
}

/* None if the step is at fault. The distance is unsigned, so that it cannot overflow. */
static firth_node *count_trips(dfg_lowering *l, firth_node *begin, firth_node *end,
                               firth_node *step) {
    firth_graph *g = l->g;
    firth_node *unit = firth_number(g, step->type, 1), *one = firth_number(g, FIRTH_U64, 1);
    firth_node *runs = firth_binary(g, FIRTH_LT, begin, end);
    if (firth_dfg_range(step).low < 1) {
        firth_node *is_bad = firth_binary(g, FIRTH_LT, step, unit);
        firth_dfg_raise(l, is_bad, "the step of this loop is not positive");
        runs = firth_binary(g, FIRTH_AND, runs, firth_unary(g, FIRTH_NOT, is_bad));
        step = firth_binary(g, FIRTH_MAX, step, unit);
    }
    end = firth_dfg_unsigned(g, end);
    firth_node *last = firth_binary(g, FIRTH_SUBTRACT, end, firth_dfg_unsigned(g, begin));
    last = firth_binary(g, FIRTH_SUBTRACT, last, one);
    last = firth_binary(g, FIRTH_DIVIDE, last, firth_dfg_unsigned(g, step));
    firth_node *trips = firth_convert(g, FIRTH_I64, firth_binary(g, FIRTH_ADD, last, one));
    return firth_select(g, runs, trips, firth_dfg_index(l, 0));
}

firth_node *firth_dfg_open_for(dfg_lowering *l, firth_node *begin, firth_node *end,
                               firth_node *step, dfg_versions *carried) {
    firth_graph *g = l->g;
    bool is_plain = firth_is_constant(step, 1) && step->type == FIRTH_I64;
    if (!is_plain) end = count_trips(l, begin, end, step);
    firth_node *index = firth_begin_fork(g, is_plain ? begin : firth_dfg_index(l, 0), end);
    *carried = firth_dfg_carry_all(l);
    l->depth++;
    if (is_plain) return index;
    index = firth_binary(g, FIRTH_MULTIPLY, firth_convert(g, step->type, index), step);
    return firth_binary(g, FIRTH_ADD, begin, index);
}

void firth_dfg_close_for(dfg_lowering *l, dfg_versions carried) {
    l->depth--;
    firth_dfg_set_all_next(l, carried);
    firth_end_fork(l->g);
    firth_dfg_restore(l, carried);
}

dfg_versions firth_dfg_open_if(dfg_lowering *l, firth_node *condition) {
    firth_begin_if(l->g, condition);
    l->depth++;
    return firth_dfg_save(l);
}

void firth_dfg_open_else(dfg_lowering *l, dfg_versions *branch) {
    firth_dfg_unlist(l, branch->count);
    dfg_versions when_true = firth_dfg_save(l);
    firth_dfg_restore(l, *branch);
    *branch = when_true;
    firth_begin_else(l->g);
}

void firth_dfg_close_if(dfg_lowering *l, dfg_versions branch) {
    firth_dfg_unlist(l, branch.count);
    firth_end_if(l->g);
    l->depth--;
    for (int i = 0; i < branch.count; i++)
        l->listed.items[i]->version = firth_phi(l->g, branch.nodes[i], l->listed.items[i]->version);
}

/* Places. Each keeps one array for good, so that no Phi chooses between arrays. */

dfg_binding firth_dfg_binding_of(dfg_place place) {
    if (!place.store->length) return (dfg_binding){.scalar = place.store->version};
    return (dfg_binding){.store = place.store, .is_owner = place.is_owner};
}

/* A memref's elements may move to another store only if nothing else could tell. */
static void check_move(dfg_lowering *l, const dfg_op *last, int index, dfg_place to,
                       bool leaves_a_place) {
    const dfg_binding *from = firth_dfg_operand(l, last, index);
    bool is_alone = from->is_owner && (leaves_a_place || from->store->depth >= l->depth);
    for (int i = 0; i < last->operands.count; i++)
        is_alone &= i == index || firth_dfg_operand(l, last, i)->store != from->store;
    if (is_alone && to.is_owner && !to.store->has_aliases && !from->store->has_aliases) return;
    firth_dfg_obstruct(l->m, last->mentions.items[index], FIRTH_UNSUPPORTED,
                       "which memref this is would be known only at run time, while it has another "
                       "name too; copy its elements with memref.copy instead");
}

void firth_dfg_assign(dfg_lowering *l, const dfg_place *places, const dfg_op *last, int first) {
    int count = last ? last->operands.count - first : 0;
    dfg_binding *values = FIRTH_NEW_ARRAY(l->arena, dfg_binding, count);
    firth_map is_place = {.arena = l->arena};
    for (int i = 0; i < count; i++)
        firth_put(&is_place, places[i].store, l);
    for (int i = 0; i < count; i++) {
        const dfg_value *value = last->operands.items[first + i];
        values[i] = l->bindings[value->id];
        if (!values[i].store || values[i].store == places[i].store) continue;
        bool leaves_a_place = firth_get(&is_place, values[i].store);
        if (value->type->kind == DFG_MEMREF)
            check_move(l, last, first + i, places[i], leaves_a_place);
        if (leaves_a_place) values[i] = firth_dfg_owner(firth_dfg_clone(l, value));
    }
    for (int i = 0; i < count; i++)
        if (!places[i].store->length)
            places[i].store->version = values[i].scalar;
        else if (!firth_dfg_base(places[i].store)->is_constant)
            firth_dfg_copy(l, places[i].store, &values[i]);
}
