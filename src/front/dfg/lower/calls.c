/* Calls of C functions. Each parameter of the callee's graph is given a store: the value's own
 * where that is safe, and otherwise a copy with the type and shape that the callee wants. */
#include "front/dfg/lower/lowering.h"

typedef struct argument {
    dfg_store *home; /* where what the callee writes must end up, or NULL */
    dfg_store *lent; /* of an array */
} argument;

typedef struct call {
    dfg_lowering *l;
    const dfg_op *op;
    const firth_c_link *link;
    argument *arguments;
    firth_node **nodes;
} call;

/* Between a flat store and an array of the callee's shape, in either direction. */
static void reshape(dfg_lowering *l, const firth_form *form, dfg_store *flat, dfg_store *shaped,
                    bool is_back) {
    dfg_nest nest = firth_dfg_open_nest(l, form->rank, form->extents, is_back ? flat : shaped);
    if (is_back)
        firth_dfg_put(l, flat, nest.flat, firth_read(l->g, shaped->version, nest.index));
    else
        shaped->version = firth_write(l->g, shaped->version, nest.index,
                                      firth_read(l->g, flat->version, &nest.flat));
    firth_dfg_close_nest(l, &nest);
}

static firth_node *lend_global(const call *c, int index) {
    dfg_lowering *l = c->l;
    const firth_c_input *input = &c->link->inputs.items[index];
    dfg_store *store = firth_dfg_global_store(l, firth_dfg_find_global(l, input));
    int rank = c->link->graph->parameters.items[index].rank;
    firth_node *zero = firth_dfg_index(l, 0), *extents[FIRTH_MAX_RANK];
    if (!rank) return firth_read(l->g, store->version, &zero);
    c->arguments[index] = (argument){store, store};
    if (rank == store->version->rank || l->is_rehearsal) return store->version;
    for (int axis = 0; axis < rank; axis++)
        extents[axis] = firth_dfg_index(l, input->stored.extents[axis]);
    dfg_store *shaped =
        firth_dfg_hold(l, firth_new_array(l->g, store->type, rank, extents), store->length);
    reshape(l, &input->stored, store, shaped, false);
    c->arguments[index].lent = shaped;
    return shaped->version;
}

static void make_result(const call *c, int index) {
    const dfg_value *result = c->op->results.items[index];
    dfg_store *store = firth_dfg_store_for(c->l, result);
    firth_dfg_clear(c->l, store);
    c->l->bindings[result->id] = firth_dfg_owner(store);
}

static firth_node *lend_formal(const call *c, int index) {
    dfg_lowering *l = c->l;
    const firth_c_input *input = &c->link->inputs.items[index];
    const firth_parameter *parameter = &c->link->graph->parameters.items[index];
    int result = input->formal - c->op->operands.count;
    const dfg_value *value =
        result < 0 ? c->op->operands.items[input->formal] : c->op->results.items[result];
    const dfg_binding *given = &l->bindings[value->id];
    if (!parameter->rank) return firth_convert(l->g, parameter->type, given->scalar);
    dfg_store *lent = given->store,
              *home = result >= 0 || value->type->kind == DFG_MEMREF ? lent : NULL;
    if (!lent || lent->view || lent->type != parameter->type || (!home && input->result >= 0)) {
        lent = firth_dfg_new_store(l, parameter->type, value->type->length, value->name);
        firth_dfg_copy(l, lent, given);
    }
    c->arguments[index] = (argument){home, lent};
    return lent->version;
}

static firth_node *lend(const call *c, int index) {
    switch (c->link->inputs.items[index].kind) {
    case FIRTH_C_FORMAL: return lend_formal(c, index);
    case FIRTH_C_GLOBAL: return lend_global(c, index);
    default: break;
    }
    dfg_store *failed = firth_dfg_new_store(c->l, FIRTH_I32, 1, "failed");
    firth_dfg_clear(c->l, failed);
    c->arguments[index].lent = failed;
    return failed->version;
}

/* The graph of the callee takes its arrays to be apart. */
static bool check_overlap(const call *c) {
    const firth_c_input *inputs = c->link->inputs.items;
    for (int i = 0; i < c->link->inputs.count; i++)
        for (int k = 0; inputs[i].result >= 0 && c->arguments[i].home && k < c->link->inputs.count;
             k++) {
            if (k == i ||
                firth_dfg_base(c->arguments[k].home) != firth_dfg_base(c->arguments[i].home))
                continue;
            firth_dfg_obstruct(
                c->l->m, c->op->location, FIRTH_UNSUPPORTED,
                "`%s` is given one memref as both `%s` and `%s`, and writes it; pass a copy",
                c->op->target->name, inputs[i].name, inputs[k].name);
            return false;
        }
    return true;
}

static void raise_faults(const call *c, dfg_store *failed) {
    firth_graph *g = c->l->g;
    firth_node *number =
        firth_dfg_get(c->l, &(dfg_binding){.store = failed}, firth_dfg_index(c->l, 0));
    for (int i = 0; i < c->link->faults.count; i++) {
        const firth_fault *fault = &c->link->faults.items[i];
        firth_dfg_raise(c->l, firth_binary(g, FIRTH_EQ, number, firth_number(g, FIRTH_I32, i + 1)),
                        firth_format(c->l->arena, "%s, at %s", fault->text,
                                     firth_dfg_place(c->l->m, fault->location)));
    }
}

static void take_back(const call *c, int index) {
    const firth_c_input *input = &c->link->inputs.items[index];
    argument a = c->arguments[index];
    if (input->kind == FIRTH_C_FAULT) raise_faults(c, a.lent);
    if (!a.home) return;
    firth_dfg_note_write(c->l, a.home);
    if (a.lent == a.home) return;
    if (a.lent->version->rank > 1)
        reshape(c->l, &input->stored, a.home, a.lent, true);
    else
        firth_dfg_copy(c->l, a.home, &(dfg_binding){.store = a.lent});
}

static void receive(const call *c, firth_node *node) {
    const firth_c_input *inputs = c->link->inputs.items;
    if (firth_dfg_returns_scalar(c->op->target)) {
        firth_type type = firth_dfg_result_type(c->op, 0)->form.type;
        *firth_dfg_result(c->l, c->op, 0) =
            (dfg_binding){.scalar = firth_convert(c->l->g, type, firth_result(c->l->g, node, 0))};
    }
    for (int i = 0; i < c->link->inputs.count; i++)
        if (inputs[i].result >= 0)
            c->arguments[i].lent->version = firth_result(c->l->g, node, inputs[i].result);
    for (int i = 0; i < c->link->inputs.count; i++)
        if (inputs[i].result >= 0) take_back(c, i);
}

void firth_dfg_call_c(dfg_lowering *l, const dfg_op *op) {
    const firth_c_link *link = firth_dfg_link(l, op->target);
    if (!link) {
        firth_dfg_give_stand_ins(l, op);
        return;
    }
    call c = {l, op, link, FIRTH_NEW_ARRAY(l->arena, argument, link->inputs.count),
              FIRTH_NEW_ARRAY(l->arena, firth_node *, link->inputs.count)};
    l->steps += link->graph->nodes.count / 4;
    for (int i = 0; i < op->results.count && !firth_dfg_returns_scalar(op->target); i++)
        make_result(&c, i);
    for (int i = 0; i < link->inputs.count; i++)
        c.nodes[i] = lend(&c, i);
    if (!check_overlap(&c)) {
        firth_dfg_give_stand_ins(l, op);
        return;
    }
    receive(&c, firth_call(l->g, link->graph, c.nodes));
    FIRTH_EACH (result, op->results) {
        dfg_binding *value = &l->bindings[(*result)->id];
        if (!firth_dfg_is_array((*result)->type))
            *value = (dfg_binding){.scalar = firth_dfg_get(l, value, firth_dfg_index(l, 0))};
    }
}
