/* Normalising: the graph becomes loops of statements, such as
 *
 *     for i: { s = 0; for k: s = s + a[i][k] * x[k]; y[i] = s; }
 *
 * All versions of an array share its storage, and Phis that permute arrays become swaps. Integer
 * arithmetic is repeated wherever it is used, so that subscripts show their indices. Every other
 * value first gets a temporary at its own place; forwarding then rebuilds the expressions. */
#include "opt/normalise.h"

#include "ir/polynomial.h"
#include "ir/walk.h"

/* The largest integer expression that is repeated, in nodes. */
enum { MAX_REPEATED_SIZE = 96 };

typedef struct translation {
    firth_node *value;       /* of a scalar */
    firth_variable *storage; /* of an array */
    int size;                /* of `value`, as a tree */
} translation;

/* A branch or a loop whose end has not been reached. */
typedef struct construct {
    struct construct *outer;
    firth_step *step;
    firth_block *around; /* the block that it will join */
    firth_nodes carried; /* its Phis or Reduces */
} construct;

typedef struct normaliser {
    firth_code *code;
    const firth_graph *graph;
    translation *nodes; /* by id */
    firth_block *block;
    construct *open;
    construct *merged; /* the branch whose Phis come next, or NULL */
    bool is_program;   /* whose arrays may be sized by data */
    firth_error *error;
} normaliser;

static firth_node *value_of(const normaliser *n, const firth_node *node) {
    return n->nodes[node->id].value;
}

static firth_variable *storage_of(const normaliser *n, const firth_node *node) {
    return n->nodes[node->id].storage;
}

static firth_node *size_of(const normaliser *n, const firth_node *node) {
    return firth_widen(n->code, value_of(n, node), NULL);
}

static const char *name_of(const firth_node *node) {
    return node->name ? node->name : "t";
}

static firth_node *give_temporary(normaliser *n, const firth_node *node) {
    firth_variable *variable =
        firth_new_variable(n->code, name_of(node), FIRTH_TEMPORARY, node->type);
    n->nodes[node->id] = (translation){.value = firth_value_of(n->code, variable), .size = 1};
    return value_of(n, node);
}

static void assign(normaliser *n, const firth_node *source, firth_node *target, firth_node *value) {
    firth_add_assign(n->code, n->block, target, value)->location = source->location;
}

static firth_variable *give_storage(normaliser *n, const firth_node *node, firth_role role) {
    firth_variable *array = firth_new_variable(n->code, name_of(node), role, node->type);
    array->rank = node->rank;
    for (int axis = 0; axis < node->rank; axis++)
        array->extents[axis] = size_of(n, node->inputs[axis]);
    n->nodes[node->id].storage = array;
    return array;
}

static void add_argument(normaliser *n, const firth_node *node) {
    const firth_parameter *parameter = &n->graph->parameters.items[node->index];
    firth_variable *argument = give_storage(n, node, FIRTH_ARGUMENT);
    argument->name = parameter->name;
    argument->parameter = parameter;
    n->code->arguments.items[node->index] = argument;
    if (!node->rank) n->nodes[node->id].value = firth_value_of(n->code, argument);
}

/* Extents are not rewritten, so the scalar must keep its name. */
static firth_node *hold_extent(normaliser *n, const firth_node *source, firth_node *extent) {
    firth_variable *held = firth_new_variable(n->code, "count", FIRTH_TEMPORARY, FIRTH_I64);
    held->is_passive = true;
    assign(n, source, firth_value_of(n->code, held),
           firth_greatest(n->code, extent, firth_index(n->code, 0)));
    return firth_value_of(n->code, held);
}

static firth_status add_allocation(normaliser *n, const firth_node *node) {
    firth_variable *array = give_storage(n, node, FIRTH_TEMPORARY);
    for (int axis = 0; axis < array->rank; axis++) {
        if (n->is_program && !firth_is_known_at_entry(n->code, array->extents[axis])) {
            array->extents[axis] = hold_extent(n, node, array->extents[axis]);
            continue;
        }
        firth_nodes loads = firth_loads(n->code, array->extents[axis]);
        FIRTH_EACH (load, loads)
            if ((*load)->variable->role == FIRTH_TEMPORARY)
                return firth_fail(n->error, node->location, FIRTH_UNSUPPORTED,
                                  "the size of `%s` is not known on entry; allocate it earlier",
                                  array->name);
    }
    firth_add_step(n->code, n->block,
                   (firth_step){FIRTH_STEP_DECLARE, node->location, .variable = array});
    return FIRTH_OK;
}

static firth_node *element_of(normaliser *n, const firth_node *access) {
    firth_variable *array = storage_of(n, access->inputs[0]);
    firth_node *indices[FIRTH_MAX_RANK];
    for (int axis = 0; axis < array->rank; axis++)
        indices[axis] = size_of(n, access->inputs[1 + axis]);
    return firth_element(n->code, array, indices);
}

static void add_arithmetic(normaliser *n, const firth_node *node) {
    firth_node *inputs[3];
    bool is_integral = !firth_is_floating(node->type) && !node->control;
    int size = 1;
    for (int i = 0; i < node->input_count; i++) {
        inputs[i] = value_of(n, node->inputs[i]);
        size += n->nodes[node->inputs[i]->id].size;
        is_integral &= !firth_is_floating(inputs[i]->type);
    }
    firth_node *value = firth_with_inputs(n->code, node, inputs);
    if (value->op == FIRTH_CONSTANT || (is_integral && size <= MAX_REPEATED_SIZE))
        n->nodes[node->id] = (translation){.value = value, .size = size};
    else
        assign(n, node, give_temporary(n, node), value);
}

/* Swaps arrays until the second input of each Phi is where its first one was. */
static void restore_storage(normaliser *n, firth_nodes phis, firth_block *block) {
    firth_code *c = n->code;
    firth_variable **places = FIRTH_NEW_ARRAY(c->arena, firth_variable *, phis.count);
    for (int i = 0; i < phis.count; i++)
        if (phis.items[i]->rank) places[i] = storage_of(n, phis.items[i]->inputs[1]);
    for (int i = 0; i < phis.count; i++) {
        firth_variable *from = places[i], *to = storage_of(n, phis.items[i]);
        if (!from || from == to) continue;
        firth_add_swap(c, block, to, from);
        for (int j = i + 1; j < phis.count; j++)
            if (places[j] == to || places[j] == from) places[j] = places[j] == to ? from : to;
    }
}

static firth_step *open_construct(normaliser *n, firth_step_kind kind, const firth_node *node) {
    construct *opened = FIRTH_NEW(n->code->arena, construct);
    *opened = (construct){.outer = n->open,
                          .step = firth_copy_step(n->code, &(firth_step){.kind = kind}),
                          .around = n->block};
    opened->step->location = node->location;
    n->open = opened;
    n->block = kind == FIRTH_STEP_WHILE ? &opened->step->other : &opened->step->body;
    return opened->step;
}

static construct *close_construct(normaliser *n) {
    construct *closed = n->open;
    n->open = closed->outer;
    n->block = closed->around;
    FIRTH_PUSH(n->code->arena, *n->block, closed->step);
    return closed;
}

static void open_fork(normaliser *n, const firth_node *fork) {
    firth_step *loop = open_construct(n, FIRTH_STEP_FOR, fork);
    loop->begin = size_of(n, fork->inputs[0]);
    loop->end = size_of(n, fork->inputs[1]);
    loop->stride = 1;
    loop->variable = firth_new_variable(n->code, "i", FIRTH_INDEX, FIRTH_I64);
    loop->variable->typical = firth_typical(loop->begin) / 2 + firth_typical(loop->end) / 2;
}

/* All next values are computed before any is stored, since one may read another's old value. */
static void close_loop(normaliser *n) {
    firth_nodes carried = n->open->carried;
    firth_block stores = {0};
    FIRTH_EACH (phi, carried) {
        if ((*phi)->rank) continue;
        const firth_node *source = (*phi)->inputs[1];
        firth_node *next =
            firth_value_of(n->code, firth_clone_variable(n->code, value_of(n, *phi)->variable));
        assign(n, source, next, value_of(n, source));
        firth_add_assign(n->code, &stores, value_of(n, *phi), next)->location = source->location;
    }
    firth_add_steps(n->code, n->block, stores);
    restore_storage(n, carried, n->block);
    close_construct(n);
}

static void add_phi(normaliser *n, firth_node *phi) {
    bool is_carried = phi->op == FIRTH_REDUCE || phi->control->is_loop;
    construct *owner = n->merged ? n->merged : n->open;
    FIRTH_PUSH(n->code->arena, owner->carried, phi);
    if (phi->rank) {
        n->nodes[phi->id].storage = storage_of(n, phi->inputs[0]);
        return;
    }
    firth_node *target = give_temporary(n, phi);
    firth_block *sides[] = {is_carried ? owner->around : &owner->step->body,
                            is_carried ? NULL : &owner->step->other};
    for (int i = 0; i < 2 && sides[i]; i++)
        firth_add_assign(n->code, sides[i], target, value_of(n, phi->inputs[i]))->location =
            phi->location;
}

static void add_results(normaliser *n, const firth_node *node) {
    for (int i = 0; i < n->graph->result_count; i++) {
        firth_node *result = node->inputs[i];
        firth_variable *output = firth_new_variable(n->code, result->name ? result->name : "result",
                                                    FIRTH_OUTPUT, result->type);
        FIRTH_PUSH(n->code->arena, n->code->outputs, output);
        assign(n, node, firth_value_of(n->code, output), value_of(n, result));
    }
}

static void add_external_call(normaliser *n, const firth_node *call) {
    firth_code *c = n->code;
    const firth_graph *callee = call->callee;
    firth_step step = {FIRTH_STEP_CALL, call->location, .external = callee->external};
    for (int i = 0; i < call->input_count; i++) {
        const firth_node *input = call->inputs[i];
        FIRTH_PUSH(c->arena, step.arguments,
                   input->rank ? firth_address(c, storage_of(n, input), NULL) : value_of(n, input));
    }
    if (callee->result_count) {
        firth_type type = callee->nodes.items[callee->nodes.count - 1]->inputs[0]->type;
        step.target = firth_value_of(c, firth_new_variable(c, "t", FIRTH_TEMPORARY, type));
        n->nodes[call->id] = (translation){.value = step.target, .size = 1};
    }
    firth_add_step(c, n->block, step);
}

/* An array that an external writes stays where it was. */
static void add_external_result(normaliser *n, const firth_node *result) {
    const firth_node *call = result->inputs[0];
    const firth_nodes *nodes = &call->callee->nodes;
    const firth_node *returned = nodes->items[nodes->count - 1]->inputs[result->index];
    n->nodes[result->id] = n->nodes[(result->rank ? call->inputs[returned->index] : call)->id];
}

static void add_control(normaliser *n, const firth_node *node) {
    switch (node->op) {
    case FIRTH_IF:
        if (!node->is_loop) open_construct(n, FIRTH_STEP_IF, node);
        n->open->step->value = value_of(n, node->inputs[0]);
        break;
    case FIRTH_PROJECTION:
        if (node->index == 1 && node->control->is_loop)
            close_loop(n);
        else
            n->block = node->index == 0 ? &n->open->step->body : &n->open->step->other;
        break;
    case FIRTH_REGION:
        if (node->is_loop)
            open_construct(n, FIRTH_STEP_WHILE, node);
        else
            n->merged = close_construct(n);
        break;
    case FIRTH_FORK: open_fork(n, node); break;
    case FIRTH_JOIN: close_loop(n); break;
    case FIRTH_RETURN: add_results(n, node); break;
    default: break;
    }
}

static firth_status add_node(normaliser *n, firth_node *node) {
    firth_code *c = n->code;
    if (n->merged && node->op != FIRTH_PHI) {
        restore_storage(n, n->merged->carried, &n->merged->step->other);
        n->merged = NULL;
    }
    switch (node->op) {
    case FIRTH_PHI:
    case FIRTH_REDUCE: add_phi(n, node); break;
    case FIRTH_THREAD_ID:
        if (node->name) n->open->step->variable->name = node->name;
        n->nodes[node->id].value = firth_value_of(c, n->open->step->variable);
        break;
    case FIRTH_PARAMETER:
    case FIRTH_DYNAMIC_CONSTANT: add_argument(n, node); break;
    case FIRTH_CONSTANT:
        n->nodes[node->id].value = firth_constant(c->pool, node->type, node->constant);
        break;
    case FIRTH_TABLE: give_storage(n, node, FIRTH_DATA)->table = node->table; break;
    case FIRTH_ALLOCATE: return add_allocation(n, node);
    case FIRTH_READ: assign(n, node, give_temporary(n, node), element_of(n, node)); break;
    case FIRTH_WRITE:
        assign(n, node, element_of(n, node), value_of(n, node->inputs[node->input_count - 1]));
        n->nodes[node->id].storage = storage_of(n, node->inputs[0]);
        break;
    case FIRTH_CALL:
        if (!node->callee->external)
            return firth_fail(n->error, node->location, FIRTH_INTERNAL_ERROR,
                              "a call was not inlined");
        add_external_call(n, node);
        break;
    case FIRTH_RESULT: add_external_result(n, node); break;
    default:
        if (firth_is_arithmetic(node))
            add_arithmetic(n, node);
        else
            add_control(n, node);
    }
    return FIRTH_OK;
}

static firth_status normalise(firth_arena *arena, const firth_graph *g, bool is_program,
                              firth_code **code, firth_error *error) {
    firth_code *c = *code = firth_new_code(arena, g->name);
    construct *outermost = FIRTH_NEW(arena, construct);
    *outermost = (construct){outermost, FIRTH_NEW(arena, firth_step), &c->body, {0}};
    normaliser n = {.code = c,
                    .open = outermost,
                    .graph = g,
                    .nodes = FIRTH_NEW_ARRAY(arena, translation, g->nodes.count),
                    .block = &c->body,
                    .is_program = is_program,
                    .error = error};
    for (int i = 0; i < g->parameters.count; i++)
        FIRTH_PUSH(arena, c->arguments, NULL);
    FIRTH_EACH (node, g->nodes)
        FIRTH_TRY(add_node(&n, *node));

    firth_map mentions = {.arena = arena};
    firth_count_mentions(c, c->body, &mentions, 1);
    c->body = firth_forward(c, c->body, &mentions, false);
    c->body = firth_coalesce(c, c->body, &mentions);
    c->body = firth_forward(c, c->body, &mentions, false);
    return FIRTH_OK;
}

firth_status firth_normalise(firth_arena *arena, const firth_graph *g, firth_code **code,
                             firth_error *error) {
    return normalise(arena, g, false, code, error);
}

firth_status firth_normalise_program(firth_arena *arena, const firth_graph *g, firth_code **code,
                                     firth_error *error) {
    return normalise(arena, g, true, code, error);
}
