/* A process as its two graphs. What comes before its dfg.loop is `start`, and the loop is `trip`.
 *
 * What the loop carries, and what it uses of the values before it, is kept in cells of the state.
 * Constants are built again instead, so that passes still know them. */
#include "front/dfg/lower/lowering.h"

#include <string.h>

enum { UNKNOWNS = 256, NO_CELL = -1 };

/* A value from before the loop that the loop uses, as the rehearsal left it. */
typedef struct kept {
    const dfg_value *value;
    dfg_binding found; /* of a view: its base */
    const dfg_store *view;
    int cell;
    bool is_first, is_shared; /* of the memrefs that are one store */
} kept;

typedef struct process {
    const dfg_definition *definition;
    dfg_region before;
    const dfg_op *loop;    /* or NULL */
    FIRTH_LIST(kept) kept; /* first what the loop carries */
    dfg_needs needs;
    firth_behaviour *behaviour;
    int first_global_cell;
    dfg_stores parameters;
} process;

/* Parameters. */

static dfg_store *add_parameter(dfg_lowering *l, process *p, const char *name, firth_form form) {
    firth_node *extents[FIRTH_MAX_RANK];
    for (int axis = 0; axis < form.rank; axis++)
        extents[axis] = firth_dfg_index(l, form.extents[axis]);
    firth_parameter parameter = {.name = name, .type = form.type, .rank = form.rank};
    dfg_store *store = firth_dfg_hold(l, firth_add_parameter(l->g, parameter, extents),
                                      form.extents[form.rank - 1]);
    if (l->is_rehearsal || firth_is_given_back(p->behaviour, p->parameters.count))
        firth_dfg_list(l, store);
    FIRTH_PUSH(l->arena, p->parameters, store);
    return store;
}

static dfg_store *add_variable(dfg_lowering *l, firth_type type) {
    dfg_store *store = firth_dfg_hold(l, firth_number(l->g, type, 0), 0);
    firth_dfg_list(l, store);
    return store;
}

static void add_ports(dfg_lowering *l, process *p) {
    const dfg_definition *d = p->definition;
    l->ports = FIRTH_NEW_ARRAY(l->arena, dfg_port, p->behaviour->ports.count);
    for (int i = 0; i < p->behaviour->ports.count; i++) {
        const firth_label *label = &p->behaviour->ports.items[i];
        firth_form tokens = {
            label->form.type, 2, {FIRTH_UNKNOWN_EXTENT, firth_form_length(&label->form)}};
        l->ports[i].tokens = add_parameter(l, p, label->name, tokens);
        l->ports[i].turns = add_parameter(l, p, firth_format(l->arena, "%s_turns", label->name),
                                          (firth_form){FIRTH_BOOL, 1, {FIRTH_UNKNOWN_EXTENT}});
        l->ports[i].count = add_variable(l, FIRTH_I64);
        const dfg_value *end =
            i < d->inputs.count ? d->inputs.items[i] : d->outputs.items[i - d->inputs.count];
        l->bindings[end->id] = (dfg_binding){.port = i};
    }
}

static dfg_store *cell_store(const process *p, int cell) {
    return p->parameters.items[firth_cell_at(p->behaviour, cell)];
}

static void add_state(dfg_lowering *l, process *p) {
    FIRTH_EACH (cell, p->behaviour->state)
        add_parameter(l, p, cell->name, (firth_form){cell->type, 1, {cell->length}});
    int cell = p->first_global_cell;
    FIRTH_EACH (global, p->needs.globals) {
        const firth_c_input *about = &(*global)->about;
        if ((*global)->is_written)
            firth_put(&l->stores, *global, cell_store(p, cell++));
        else if ((*global)->table >= 0)
            firth_put(&l->stores, *global, add_parameter(l, p, about->name, about->stored));
    }
    if (!p->needs.has_stand_ins) return;
    l->unknowns = cell_store(p, cell);
}

static void open_graph(dfg_lowering *l, process *p, const char *part) {
    const dfg_definition *d = p->definition;
    l->g = firth_new_graph(l->arena, firth_format(l->arena, "%s.%s", d->name, part), d->location);
    l->listed = p->parameters = (dfg_stores){0};
    l->stores = (firth_map){.arena = l->arena};
    l->needs = &p->needs;
    l->unknowns = NULL;
    l->depth = 0;
    add_ports(l, p);
    l->fault = add_parameter(l, p, "fault", (firth_form){FIRTH_I32, 1, {1}});
    l->has_faulted = add_variable(l, FIRTH_BOOL);
    if (!l->is_rehearsal) add_state(l, p);
    l->depth = 1;
}

static const firth_graph *close_graph(dfg_lowering *l, const process *p) {
    firth_nodes given = {0};
    for (int i = 0; i < p->parameters.count; i++)
        if (firth_is_given_back(p->behaviour, i))
            FIRTH_PUSH(l->arena, given, p->parameters.items[i]->version);
    firth_return(l->g, 0, given.count, given.items);
    return l->g;
}

/* What is kept between the graphs. */

static int carried_count(const process *p) {
    return p->loop ? p->loop->operands.count : 0;
}

static void keep(dfg_lowering *l, process *p, const dfg_value *value) {
    kept k = {value, l->bindings[value->id], l->bindings[value->id].store, .cell = NO_CELL};
    k.found.store = firth_dfg_base(k.found.store);
    FIRTH_PUSH(l->m->arena, p->kept, k);
}

static void find_kept(dfg_lowering *l, process *p) {
    FIRTH_EACH (value, p->loop->operands)
        keep(l, p, *value);
    FIRTH_EACH (op, p->before.ops)
        FIRTH_EACH (result, (*op)->results) {
            dfg_ops uses = (*result)->uses;
            if (uses.count && uses.items[uses.count - 1]->position > p->loop->position)
                keep(l, p, *result);
        }
}

static int add_cell(dfg_lowering *l, process *p, const char *name, firth_type type,
                    int64_t length) {
    FIRTH_PUSH(l->m->arena, p->behaviour->state, (firth_cell){name, type, length});
    return p->behaviour->state.count - 1;
}

static bool needs_cell(const kept *k, bool is_carried) {
    const dfg_store *store = k->found.store;
    if (store && k->value->type->kind == DFG_MEMREF) return !store->global && !store->is_constant;
    return is_carried || (store ? !store->is_constant : k->found.scalar->op != FIRTH_CONSTANT);
}

static void place_kept(dfg_lowering *l, process *p, int index, firth_map *firsts) {
    kept *k = &p->kept.items[index];
    bool is_carried = index < carried_count(p);
    if (!needs_cell(k, is_carried)) return;
    const dfg_type *type = k->value->type;
    bool is_memref = k->found.store && type->kind == DFG_MEMREF;
    kept *first = is_memref ? firth_get(firsts, k->found.store) : NULL;
    if (first) {
        k->cell = first->cell;
        k->is_shared = first->is_shared = true;
        return;
    }
    if (is_memref) firth_put(firsts, k->found.store, k);
    const char *name =
        is_carried ? p->loop->regions.items[0]->arguments.items[index]->name : k->value->name;
    bool is_array = firth_dfg_is_array(type) && (is_carried || k->found.store);
    k->cell = add_cell(l, p, name, type->form.type,
                       is_memref  ? k->found.store->length
                       : is_array ? type->length
                                  : 1);
    k->is_first = true;
}

static void lay_out_state(dfg_lowering *l, process *p) {
    firth_map firsts = {.arena = l->arena};
    for (int i = 0; i < p->kept.count; i++)
        place_kept(l, p, i, &firsts);
    p->first_global_cell = p->behaviour->state.count;
    FIRTH_EACH (global, p->needs.globals) {
        const firth_c_input *about = &(*global)->about;
        if ((*global)->is_written)
            add_cell(l, p, about->name, about->form.type, firth_form_length(&about->form));
        if ((*global)->table >= 0) FIRTH_PUSH(l->m->arena, p->behaviour->tables, (*global)->table);
    }
    if (p->needs.has_stand_ins) add_cell(l, p, "unknown", FIRTH_I64, UNKNOWNS);
}

static dfg_binding recall_base(dfg_lowering *l, const process *p, int index) {
    const kept *k = &p->kept.items[index];
    const dfg_store *store = k->found.store;
    if (k->cell != NO_CELL) {
        dfg_binding cell = {.store = cell_store(p, k->cell), .is_owner = !k->is_shared};
        if (firth_dfg_is_array(k->value->type) && (store || index < carried_count(p))) return cell;
        return (dfg_binding){.scalar = firth_dfg_get(l, &cell, firth_dfg_index(l, 0))};
    }
    if (!store)
        return (dfg_binding){
            .scalar = firth_constant(l->g, k->found.scalar->type, k->found.scalar->constant)};
    if (store->global) return (dfg_binding){.store = firth_dfg_global_store(l, store->global)};
    return (dfg_binding){.store =
                             firth_dfg_table(l, store->type, store->length, store->version->table)};
}

static dfg_binding recall(dfg_lowering *l, const process *p, int index) {
    dfg_binding base = recall_base(l, p, index);
    dfg_store *store = firth_dfg_view_like(l, p->kept.items[index].view, base.store);
    return store == base.store ? base : (dfg_binding){.store = store};
}

/* In the rehearsal, a value that has a cell is any value. */
static dfg_binding rehearse_recall(dfg_lowering *l, const process *p, int index) {
    const kept *k = &p->kept.items[index];
    if (!needs_cell(k, index < carried_count(p))) return recall(l, p, index);
    bool has_stand_ins = l->needs->has_stand_ins;
    dfg_binding any = firth_dfg_stand_in(l, k->value);
    l->needs->has_stand_ins = has_stand_ins;
    return any;
}

/* The graphs. */

static bool is_zero(const dfg_binding *value) {
    static const char zeros[sizeof(firth_scalar)];
    return !value->store && value->scalar->op == FIRTH_CONSTANT &&
           memcmp(&value->scalar->constant, zeros, (size_t)firth_type_size(value->scalar->type)) ==
               0;
}

static bool changes_anything(const process *p) {
    for (int i = 0; i < p->parameters.count; i++)
        if (p->parameters.items[i]->version->op != FIRTH_PARAMETER) return true;
    return false;
}

static const firth_graph *lower_start(dfg_lowering *l, process *p) {
    open_graph(l, p, "start");
    FIRTH_EACH (global, p->needs.globals) {
        const void *initial = (*global)->about.initial;
        if (!(*global)->is_written || !initial) continue;
        dfg_store *cell = firth_dfg_global_store(l, *global);
        firth_dfg_copy(
            l, cell,
            &(dfg_binding){.store = firth_dfg_table(l, cell->type, cell->length, initial)});
    }
    firth_dfg_lower_ops(l, &p->before);
    FIRTH_EACH (k, p->kept) {
        dfg_binding value = l->bindings[k->value->id];
        value.store = firth_dfg_base(value.store);
        if (k->is_first && !is_zero(&value)) firth_dfg_copy(l, cell_store(p, k->cell), &value);
    }
    return changes_anything(p) ? close_graph(l, p) : NULL;
}

static void lower_trip(dfg_lowering *l, process *p) {
    const dfg_region *body = p->loop->regions.items[0];
    open_graph(l, p, "trip");
    l->g->here = p->loop->location;
    if (p->needs.has_faults && p->behaviour->state.count)
        l->has_faulted->version = firth_convert(
            l->g, FIRTH_BOOL,
            firth_dfg_get(l, &(dfg_binding){.store = l->fault}, firth_dfg_index(l, 0)));
    dfg_place *places = FIRTH_NEW_ARRAY(l->arena, dfg_place, carried_count(p));
    for (int i = 0; i < p->kept.count; i++) {
        dfg_binding value = (l->is_rehearsal ? rehearse_recall : recall)(l, p, i);
        bool is_carried = i < carried_count(p);
        l->bindings[(is_carried ? body->arguments.items[i] : p->kept.items[i].value)->id] = value;
        if (!is_carried) continue;
        places[i] = (dfg_place){value.store ? value.store : firth_dfg_hold(l, value.scalar, 0),
                                value.is_owner};
    }
    firth_dfg_lower_ops(l, body);
    firth_dfg_assign(l, places, body->last, 0);
    for (int i = 0; i < carried_count(p) && !l->is_rehearsal; i++)
        if (!places[i].store->length)
            firth_dfg_put(l, cell_store(p, p->kept.items[i].cell), firth_dfg_index(l, 0),
                          places[i].store->version);
}

static process *new_process(dfg_lowering *l, const dfg_definition *d) {
    process *p = FIRTH_NEW(l->m->arena, process);
    firth_behaviour *b = FIRTH_NEW(l->m->arena, firth_behaviour);
    *b = (firth_behaviour){d->name, d->location, .input_count = d->inputs.count};
    *p = (process){d, *d->body, .behaviour = b};
    dfg_ops *ops = &p->before.ops;
    if (ops->count && strcmp(ops->items[ops->count - 1]->name, "dfg.loop") == 0)
        p->loop = ops->items[--ops->count];
    const dfg_values sides[] = {d->inputs, d->outputs};
    for (int side = 0; side < 2; side++)
        FIRTH_EACH (port, sides[side]) {
            FIRTH_PUSH(l->m->arena, b->ports, firth_dfg_label(*port));
            firth_dfg_check_opaque(l, (*port)->location, (*port)->type);
        }
    return p;
}

static void rehearse(dfg_lowering *l, process *p) {
    open_graph(l, p, "start");
    firth_dfg_lower_ops(l, &p->before);
    if (!p->loop) return;
    find_kept(l, p);
    lower_trip(l, p);
}

static void perform(dfg_lowering *l, process *p) {
    lay_out_state(l, p);
    p->behaviour->start = lower_start(l, p);
    if (!p->loop) return;
    lower_trip(l, p);
    p->behaviour->trip = close_graph(l, p);
}

void firth_dfg_lower(dfg_module *m, const firth_dfg_source *source, firth_network *network,
                     const dfg_definition **definitions) {
    firth_arena *scratch = firth_child_arena(m->arena);
    dfg_lowering l = {m,
                      scratch,
                      source,
                      network,
                      FIRTH_NEW_ARRAY(scratch, dfg_binding, m->value_count),
                      .is_rehearsal = true};
    l.faults.arena = l.globals.arena = l.callees.arena = m->arena;
    firth_map processes = {.arena = scratch};
    FIRTH_LIST(process *) all = {0};
    for (int i = 0; i < network->processes.count; i++) {
        if (firth_get(&processes, definitions[i])) continue;
        FIRTH_PUSH(scratch, all, new_process(&l, definitions[i]));
        firth_put(&processes, definitions[i], all.items[all.count - 1]);
        rehearse(&l, all.items[all.count - 1]);
    }
    l.is_rehearsal = false;
    l.arena = m->arena;
    l.steps = 0;
    firth_dfg_relink(&l);
    for (int i = 0; i < network->processes.count; i++) {
        const process *p = firth_get(&processes, definitions[i]);
        network->processes.items[i].behaviour = p->behaviour;
        firth_dfg_settle_globals(&l, &network->processes.items[i], p->needs.globals);
    }
    FIRTH_EACH (p, all)
        perform(&l, *p);
    firth_release(scratch);
}
