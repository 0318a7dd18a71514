/* Operations in order, and the stores that their values live in. */
#include "front/dfg/lower/lowering.h"

enum { MOST_STEPS = 4000000, MOST_NODES = 2000000, MOST_NESTING = 2 * DFG_MOST_DEPTH };

bool firth_dfg_check_opaque(dfg_lowering *l, firth_location where, const dfg_type *type) {
    if (type->is_opaque)
        firth_dfg_obstruct(
            l->m, where, FIRTH_UNSUPPORTED,
            "values of the type %s are not supported; use i1, i8 to i64, index, f32, "
            "f64, or arrays of them with static shapes",
            type->name);
    return type->is_opaque;
}

static bool has_opaque(dfg_lowering *l, const dfg_op *op, dfg_values values) {
    FIRTH_EACH (value, values)
        if (firth_dfg_check_opaque(l, op->location, (*value)->type)) return true;
    return false;
}

static void lower_op(dfg_lowering *l, const dfg_op *op) {
    l->g->here = op->location;
    l->steps += 1 + op->operands.count + op->regions.count * (l->listed.count / 8);
    if (l->steps > MOST_STEPS || l->g->nodes.count > MOST_NODES)
        firth_dfg_refuse(l->m, op->location,
                         "the network is too large with its functions expanded");
    if (!op->rule)
        firth_dfg_obstruct(l->m, op->location, FIRTH_UNSUPPORTED,
                           "the operation `%s` is not supported; call a C function instead",
                           op->name);
    bool is_opaque = has_opaque(l, op, op->results) || has_opaque(l, op, op->operands);
    if (op->rule && (!is_opaque || op->rule->flags & DFG_MOVES))
        op->rule->lower(l, op);
    else
        firth_dfg_give_stand_ins(l, op);
}

void firth_dfg_lower_ops(dfg_lowering *l, const dfg_region *region) {
    firth_location here = l->g->here;
    if (++l->nesting > MOST_NESTING)
        firth_dfg_refuse(l->m, here, "this nests more than %d levels deep", MOST_NESTING);
    FIRTH_EACH (op, region->ops)
        lower_op(l, *op);
    l->nesting--;
    l->g->here = here;
}

/* Stores. */

dfg_store *firth_dfg_hold(dfg_lowering *l, firth_node *version, int64_t length) {
    dfg_store store = {version, version->type, length, .depth = l->depth};
    return firth_duplicate(l->arena, &store, 1, sizeof store);
}

dfg_store *firth_dfg_new_store(dfg_lowering *l, firth_type type, int64_t length, const char *name) {
    firth_node *extent = firth_dfg_index(l, length),
               *array = firth_new_array(l->g, type, 1, &extent);
    array->name = name;
    return firth_dfg_hold(l, array, length);
}

dfg_store *firth_dfg_store_for(dfg_lowering *l, const dfg_value *value) {
    const dfg_type *type = value->type;
    dfg_store *store = firth_dfg_new_store(l, type->form.type, type->length, value->name);
    if (type->kind == DFG_MEMREF) firth_dfg_list(l, store);
    return store;
}

dfg_store *firth_dfg_table(dfg_lowering *l, firth_type type, int64_t length, const void *elements) {
    dfg_store *store = firth_dfg_hold(l, firth_table(l->g, type, 1, &length, elements), length);
    store->is_constant = true;
    return store;
}

void firth_dfg_list(dfg_lowering *l, dfg_store *store) {
    if (!store->is_listed) FIRTH_PUSH(l->arena, l->listed, store);
    store->is_listed = true;
}

void firth_dfg_unlist(dfg_lowering *l, int kept) {
    while (l->listed.count > kept)
        l->listed.items[--l->listed.count]->is_listed = false;
}

/* Each is another element, so that no two are taken to be equal. */
static firth_node *unknown(dfg_lowering *l, firth_type type) {
    l->needs->has_stand_ins |= l->is_rehearsal;
    if (!l->unknowns) {
        firth_node *zero = firth_dfg_index(l, 0);
        return firth_read(l->g, firth_new_array(l->g, type, 1, &zero), &zero);
    }
    firth_node *index = firth_dfg_index(l, l->stand_ins++ % l->unknowns->length);
    return firth_convert(l->g, type, firth_read(l->g, l->unknowns->version, &index));
}

dfg_binding firth_dfg_stand_in(dfg_lowering *l, const dfg_value *value) {
    dfg_binding any = {.scalar = unknown(l, value->type->form.type)};
    if (!firth_dfg_is_array(value->type)) return any;
    dfg_store *store = firth_dfg_store_for(l, value);
    firth_dfg_copy(l, store, &any);
    return firth_dfg_owner(store);
}

void firth_dfg_give_stand_ins(dfg_lowering *l, const dfg_op *op) {
    FIRTH_EACH (operand, op->operands) {
        dfg_store *store = l->bindings[(*operand)->id].store;
        if ((*operand)->type->kind == DFG_MEMREF && store && !firth_dfg_base(store)->is_constant)
            firth_dfg_copy(l, store, &(dfg_binding){.scalar = unknown(l, store->type)});
    }
    FIRTH_EACH (result, op->results)
        l->bindings[(*result)->id] = firth_dfg_stand_in(l, *result);
}

/* Elements. */

firth_node *firth_dfg_get(dfg_lowering *l, const dfg_binding *array, firth_node *flat) {
    if (!array->store) return array->scalar;
    flat = firth_dfg_place_in_base(l, array->store, flat);
    return firth_read(l->g, firth_dfg_base(array->store)->version, &flat);
}

void firth_dfg_note_write(dfg_lowering *l, dfg_store *store) {
    store = firth_dfg_base(store);
    if (store->is_constant) firth_dfg_refuse(l->m, l->g->here, "this writes to a constant global");
    if (store->global) store->global->is_written = true;
}

void firth_dfg_put(dfg_lowering *l, dfg_store *store, firth_node *flat, firth_node *value) {
    firth_dfg_note_write(l, store);
    flat = firth_dfg_place_in_base(l, store, flat);
    store = firth_dfg_base(store);
    store->version =
        firth_write(l->g, store->version, &flat, firth_convert(l->g, store->type, value));
}

void firth_dfg_copy(dfg_lowering *l, dfg_store *to, const dfg_binding *from) {
    if (from->store == to) return;
    dfg_binding spare;
    if (firth_dfg_base(from->store) == firth_dfg_base(to)) {
        spare = firth_dfg_owner(firth_dfg_new_store(l, to->type, to->length, NULL));
        firth_dfg_copy(l, spare.store, from);
        from = &spare;
    }
    dfg_nest nest = firth_dfg_open_nest(l, 1, &to->length, to);
    firth_dfg_put(l, to, nest.flat, firth_dfg_get(l, from, nest.flat));
    firth_dfg_close_nest(l, &nest);
}

void firth_dfg_clear(dfg_lowering *l, dfg_store *store) {
    firth_dfg_copy(l, store, &(dfg_binding){.scalar = firth_number(l->g, store->type, 0)});
}

dfg_store *firth_dfg_clone(dfg_lowering *l, const dfg_value *value) {
    dfg_store *store = firth_dfg_store_for(l, value);
    firth_dfg_copy(l, store, &l->bindings[value->id]);
    return store;
}

/* Ownership. */

static const dfg_region *side_of(const dfg_op *op, const dfg_op *choice) {
    const dfg_region *region = op->parent;
    while (region && region->owner != choice)
        region = region->owner ? region->owner->parent : NULL;
    return region;
}

/* Are they in different sides of one branch? */
static bool excludes(const dfg_op *op, const dfg_op *later) {
    for (const dfg_region *side = op->parent; side->owner; side = side->owner->parent) {
        const dfg_op *owner = side->owner;
        if (later->position < owner->end)
            return owner->rule->flags & DFG_CHOOSES && side_of(later, owner) != side;
    }
    return false;
}

bool firth_dfg_may_consume(const dfg_lowering *l, const dfg_op *op, const dfg_value *value) {
    const dfg_binding *binding = &l->bindings[value->id];
    const dfg_store *store = binding->store;
    if (!binding->is_owner || store->has_aliases || value->region->loop != op->parent->loop ||
        (!store->is_listed && store->depth != l->depth))
        return false;
    int own_uses = 0;
    for (int i = value->uses.count - 1; i >= 0; i--) {
        const dfg_op *use = value->uses.items[i];
        if (use->position < op->position) break;
        bool is_inside = use != op && use->position < op->end;
        if (use == op   ? ++own_uses > 1
            : is_inside ? !(op->rule->flags & DFG_CHOOSES)
                        : !excludes(op, use))
            return false;
    }
    return true;
}

dfg_store *firth_dfg_take(dfg_lowering *l, const dfg_op *op, int index) {
    const dfg_value *value = op->operands.items[index];
    return firth_dfg_may_consume(l, op, value) ? l->bindings[value->id].store
                                               : firth_dfg_clone(l, value);
}

dfg_binding firth_dfg_pass(dfg_lowering *l, const dfg_op *op, int index) {
    const dfg_value *value = op->operands.items[index];
    dfg_binding binding = l->bindings[value->id];
    if (!binding.store || binding.store->is_constant || firth_dfg_may_consume(l, op, value))
        return binding;
    if (value->type->kind != DFG_MEMREF) return firth_dfg_owner(firth_dfg_clone(l, value));
    binding.store->has_aliases = true;
    return (dfg_binding){.store = binding.store};
}
