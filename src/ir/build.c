#include "ir/build.h"

#include "ir/fold.h"
#include "ir/numbering.h"

/* A branch, loop or fork that has begun and not ended. */
typedef struct frame {
    firth_node *head, *test;
    firth_node *true_end;
    int visible_count; /* values that were visible before the open side or body */
    int epoch, true_epoch;
} frame;

struct firth_builder {
    firth_node *control; /* NULL in a pool */
    firth_numbering values;
    FIRTH_LIST(frame) frames;
    FIRTH_LIST(bool) is_private; /* by id: an array that is sure not to be the caller's */
    int epoch, last_epoch;       /* Reads are shared within an epoch; pure nodes are in epoch 0 */
};

static firth_node *append(firth_graph *g, const firth_node *model) {
    firth_node *node = firth_duplicate(g->arena, model, 1, sizeof *model);
    node->inputs = (firth_node **)firth_duplicate(g->arena, (const void *)model->inputs,
                                                  (size_t)model->input_count, sizeof(firth_node *));
    node->id = g->nodes.count;
    if (!node->location.file && !node->location.line) node->location = g->here;
    FIRTH_PUSH(g->arena, g->nodes, node);
    FIRTH_PUSH(g->arena, g->builder->is_private, false);
    return node;
}

static firth_node model_of(firth_op op, firth_type type, int count, firth_node *const *inputs) {
    return (firth_node){
        .op = op, .type = type, .input_count = count, .inputs = (firth_node **)inputs};
}

static firth_node *append_controlled(firth_graph *g, firth_node model) {
    model.control = g->builder->control;
    return append(g, &model);
}

static firth_node *append_control(firth_graph *g, firth_op op, int count,
                                  firth_node *const *inputs) {
    firth_node *node = append_controlled(g, model_of(op, FIRTH_VOID, count, inputs));
    if (op == FIRTH_REGION) node->control = NULL;
    g->builder->control = node;
    return node;
}

static void begin_epoch(firth_graph *g) {
    g->builder->epoch = ++g->builder->last_epoch;
}

firth_graph *firth_new_pool(firth_arena *arena) {
    firth_graph *g = FIRTH_NEW(arena, firth_graph);
    *g = (firth_graph){
        .arena = arena, .name = "pool", .builder = FIRTH_NEW(arena, struct firth_builder)};
    return g;
}

firth_graph *firth_new_graph(firth_arena *arena, const char *name, firth_location location) {
    firth_graph *g = firth_new_pool(arena);
    g->name = name;
    g->location = g->here = location;
    append_control(g, FIRTH_START, 0, NULL);
    begin_epoch(g);
    return g;
}

/* Pure nodes. */

static int widest_lanes(int count, firth_node *const *nodes) {
    int lanes = 0;
    for (int i = 0; i < count; i++)
        if (nodes[i]->lanes > lanes) lanes = nodes[i]->lanes;
    return lanes;
}

static firth_node *try_folding(firth_graph *g, const firth_node *model) {
    if (!firth_is_arithmetic(model) || model->lanes ||
        widest_lanes(model->input_count, model->inputs))
        return NULL;
    firth_location here = g->here;
    int first_new = g->nodes.count;
    if (model->location.file || model->location.line) g->here = model->location;
    firth_node *folded = firth_fold(g, model);
    g->here = here;
    if (folded && folded->id >= first_new && !folded->name && folded->op != FIRTH_CONSTANT)
        folded->name = model->name;
    return folded;
}

static firth_node *intern(firth_graph *g, const firth_node *model, int epoch) {
    firth_node *node = firth_find_value(&g->builder->values, model, epoch);
    if (node) return node;
    node = append(g, model);
    node->control = node->op == FIRTH_READ || firth_may_trap(node) ? g->builder->control : NULL;
    firth_add_value(g->arena, &g->builder->values, node, epoch);
    return node;
}

firth_node *firth_pure(firth_graph *g, const firth_node *model) {
    firth_node *folded = try_folding(g, model);
    return folded ? folded : intern(g, model, 0);
}

firth_node *firth_constant(firth_graph *g, firth_type type, firth_scalar value) {
    if (!firth_is_floating(type)) value = firth_convert_scalar(type, FIRTH_I64, value);
    return firth_pure(g, &(firth_node){.op = FIRTH_CONSTANT, .type = type, .constant = value});
}

firth_node *firth_number(firth_graph *g, firth_type type, int64_t value) {
    firth_scalar number = {.integer = value};
    return firth_constant(g, type, firth_convert_scalar(type, FIRTH_I64, number));
}

firth_node *firth_floating(firth_graph *g, firth_type type, double value) {
    firth_scalar number = {.f64 = value};
    return firth_constant(g, type, firth_convert_scalar(type, FIRTH_F64, number));
}

static firth_node *arithmetic(firth_graph *g, firth_node model) {
    model.lanes = widest_lanes(model.input_count, model.inputs);
    if (firth_is_comparison(&model)) model.type = FIRTH_BOOL;
    return firth_pure(g, &model);
}

firth_node *firth_unary(firth_graph *g, firth_op op, firth_node *operand) {
    return arithmetic(g, model_of(op, operand->type, 1, &operand));
}

firth_node *firth_binary(firth_graph *g, firth_op op, firth_node *left, firth_node *right) {
    return arithmetic(g, model_of(op, left->type, 2, (firth_node *[]){left, right}));
}

firth_node *firth_select(firth_graph *g, firth_node *condition, firth_node *if_true,
                         firth_node *if_false) {
    firth_node *inputs[] = {condition, if_true, if_false};
    return arithmetic(g, model_of(FIRTH_SELECT, if_true->type, 3, inputs));
}

firth_node *firth_convert(firth_graph *g, firth_type type, firth_node *value) {
    return type == value->type ? value : arithmetic(g, model_of(FIRTH_CONVERT, type, 1, &value));
}

firth_node *firth_narrow(firth_graph *g, firth_type type, firth_node *value) {
    return type == value->type ? value : arithmetic(g, model_of(FIRTH_NARROW, type, 1, &value));
}

firth_node *firth_bitcast(firth_graph *g, firth_type type, firth_node *value) {
    return type == value->type ? value : arithmetic(g, model_of(FIRTH_BITCAST, type, 1, &value));
}

firth_node *firth_call_math(firth_graph *g, firth_math function, firth_node *const *arguments) {
    int count = firth_math_arity(function);
    firth_node model = model_of(FIRTH_MATH, arguments[0]->type, count, arguments);
    model.function = function;
    return arithmetic(g, model);
}

/* Parameters and arrays. */

static firth_node *append_shaped(firth_graph *g, firth_op op, firth_type type, int rank,
                                 firth_node *const *extents) {
    firth_node *wide[FIRTH_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        wide[axis] = firth_convert(g, FIRTH_I64, extents[axis]);
    firth_node model = model_of(op, type, rank, wide);
    model.rank = rank;
    return append(g, &model);
}

firth_node *firth_add_parameter(firth_graph *g, firth_parameter parameter,
                                firth_node *const *extents) {
    bool is_symbol = parameter.rank == 0 && firth_is_integer(parameter.type);
    firth_op op = is_symbol ? FIRTH_DYNAMIC_CONSTANT : FIRTH_PARAMETER;
    firth_node *node = append_shaped(g, op, parameter.type, parameter.rank, extents);
    node->index = g->parameters.count;
    node->name = parameter.name;
    parameter.node = node;
    FIRTH_PUSH(g->arena, g->parameters, parameter);
    firth_add_value(g->arena, &g->builder->values, node, 0);
    return node;
}

firth_node *firth_table(firth_graph *g, firth_type type, int rank, const int64_t *extents,
                        const void *elements) {
    firth_node *inputs[FIRTH_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        inputs[axis] = firth_number(g, FIRTH_I64, extents[axis]);
    firth_node model = model_of(FIRTH_TABLE, type, rank, inputs);
    model.rank = rank;
    model.table = elements;
    return firth_pure(g, &model);
}

firth_node *firth_new_array(firth_graph *g, firth_type type, int rank, firth_node *const *extents) {
    firth_node *node = append_shaped(g, FIRTH_ALLOCATE, type, rank, extents);
    node->control = g->builder->control;
    g->builder->is_private.items[node->id] = true;
    return node;
}

static int list_element(firth_node **inputs, firth_node *array, firth_node *const *indices) {
    inputs[0] = array;
    for (int axis = 0; axis < array->rank; axis++)
        inputs[1 + axis] = indices[axis];
    return 1 + array->rank;
}

firth_node *firth_read(firth_graph *g, firth_node *array, firth_node *const *indices) {
    firth_node *folded = firth_fold_read(g, array, indices);
    if (folded) return folded;
    firth_node *inputs[FIRTH_MAX_RANK + 1];
    int count = list_element(inputs, array, indices);
    firth_node model = model_of(FIRTH_READ, array->type, count, inputs);
    return intern(g, &model, g->builder->epoch);
}

firth_node *firth_write(firth_graph *g, firth_node *array, firth_node *const *indices,
                        firth_node *value) {
    firth_node *inputs[FIRTH_MAX_RANK + 2];
    int count = list_element(inputs, array, indices);
    inputs[count++] = value;
    firth_node *node = append_controlled(g, model_of(FIRTH_WRITE, array->type, count, inputs));
    node->rank = array->rank;
    bool *is_private = g->builder->is_private.items;
    is_private[node->id] = is_private[array->id];
    if (!is_private[node->id]) begin_epoch(g);
    return node;
}

firth_node *firth_call(firth_graph *g, const firth_graph *callee, firth_node *const *arguments) {
    firth_node model = model_of(FIRTH_CALL, FIRTH_VOID, callee->parameters.count, arguments);
    model.callee = callee;
    for (int i = 0; i < model.input_count; i++)
        if (arguments[i]->rank) begin_epoch(g);
    return append_controlled(g, model);
}

firth_node *firth_result(firth_graph *g, firth_node *call, int index) {
    const firth_nodes *nodes = &call->callee->nodes;
    const firth_node *returned = nodes->items[nodes->count - 1]->inputs[index];
    firth_node model = model_of(FIRTH_RESULT, returned->type, 1, &call);
    model.rank = returned->rank;
    model.index = index;
    return append_controlled(g, model);
}

/* Control. */

static frame *innermost(const firth_graph *g) {
    return &g->builder->frames.items[g->builder->frames.count - 1];
}

static void push_frame(firth_graph *g, firth_node *head) {
    struct firth_builder *b = g->builder;
    FIRTH_PUSH(g->arena, b->frames,
               (frame){.head = head, .visible_count = b->values.entries.count, .epoch = b->epoch});
}

static frame pop_frame(firth_graph *g) {
    frame ended = *innermost(g);
    firth_forget_values(&g->builder->values, ended.visible_count);
    g->builder->frames.count--;
    return ended;
}

static void project(firth_graph *g, firth_node *test, int side) {
    g->builder->control = test;
    append_control(g, FIRTH_PROJECTION, 0, NULL)->index = side;
}

void firth_begin_if(firth_graph *g, firth_node *condition) {
    push_frame(g, append_control(g, FIRTH_IF, 1, &condition));
    project(g, innermost(g)->head, 0);
}

void firth_begin_else(firth_graph *g) {
    frame *branch = innermost(g);
    branch->true_end = g->builder->control;
    branch->true_epoch = g->builder->epoch;
    g->builder->epoch = branch->epoch;
    firth_forget_values(&g->builder->values, branch->visible_count);
    project(g, branch->head, 1);
}

void firth_end_if(firth_graph *g) {
    frame branch = pop_frame(g);
    if (branch.true_epoch != branch.epoch) begin_epoch(g);
    append_control(g, FIRTH_REGION, 2, (firth_node *[]){branch.true_end, g->builder->control});
}

static firth_node *append_merge(firth_graph *g, firth_op op, firth_node *first,
                                firth_node *second) {
    firth_node model = model_of(op, first->type, 2, (firth_node *[]){first, second});
    model.rank = first->rank;
    return append_controlled(g, model);
}

firth_node *firth_phi(firth_graph *g, firth_node *if_true, firth_node *if_false) {
    if (if_true == if_false) return if_true;
    firth_node *phi = append_merge(g, FIRTH_PHI, if_true, if_false);
    bool *is_private = g->builder->is_private.items;
    is_private[phi->id] = is_private[if_true->id] && is_private[if_false->id];
    return phi;
}

void firth_begin_loop(firth_graph *g) {
    firth_node *entry = g->builder->control;
    firth_node *region = append_control(g, FIRTH_REGION, 2, (firth_node *[]){entry, entry});
    region->is_loop = true;
    begin_epoch(g);
    push_frame(g, region);
}

void firth_test_loop(firth_graph *g, firth_node *keep_going) {
    frame *loop = innermost(g);
    loop->test = append_control(g, FIRTH_IF, 1, &keep_going);
    loop->test->is_loop = true;
    loop->visible_count = g->builder->values.entries.count;
    project(g, loop->test, 0);
}

void firth_end_loop(firth_graph *g) {
    frame loop = pop_frame(g);
    loop.head->inputs[1] = g->builder->control;
    project(g, loop.test, 1);
}

firth_node *firth_begin_fork(firth_graph *g, firth_node *begin, firth_node *end) {
    push_frame(g, append_control(g, FIRTH_FORK, 2, (firth_node *[]){begin, end}));
    begin_epoch(g);
    return append_controlled(g, model_of(FIRTH_THREAD_ID, FIRTH_I64, 0, NULL));
}

void firth_end_fork(firth_graph *g) {
    frame fork = pop_frame(g);
    append_control(g, FIRTH_JOIN, 1, &fork.head);
}

firth_node *firth_carry(firth_graph *g, firth_node *initial) {
    firth_op op = innermost(g)->head->op == FIRTH_FORK ? FIRTH_REDUCE : FIRTH_PHI;
    firth_node *carried = append_merge(g, op, initial, initial);
    firth_set_next(carried, carried);
    return carried;
}

void firth_set_next(firth_node *carried, firth_node *next) {
    carried->inputs[1] = next;
}

void firth_return(firth_graph *g, int result_count, int count, firth_node *const *values) {
    g->result_count = result_count;
    append_control(g, FIRTH_RETURN, count, values);
}
