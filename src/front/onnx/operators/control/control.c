/* If and Loop. */
#include "front/onnx/operators/control/control.h"

static firth_status read_condition(firth_operation *op, const firth_tensor *t, firth_node **value) {
    firth_writer *w = op->w;
    if (t->dtype != FIRTH_BOOLEAN)
        return firth_reject(op, "the condition is %s, not bool", firth_name_dtype(t->dtype));
    FIRTH_TRY(firth_check_equal(w, firth_size_of(w, t), firth_index(w->code, 1),
                                "the size of the condition and 1"));
    FIRTH_TRY(firth_check_real(w, t));
    firth_node *at[FIRTH_MAX_RANK];
    for (int axis = 0; axis < t->rank; axis++)
        at[axis] = firth_index(w->code, 0);
    *value = firth_at(w, t, at);
    return FIRTH_OK;
}

/* If. */

typedef struct side {
    firth_subgraph graph;
    firth_block steps;
    const firth_tensor **results;
} side;

static firth_status read_side(firth_operation *op, const char *name, side *s) {
    *s = (side){.results = firth_new_tensor_list(op->w, op->output_count)};
    FIRTH_TRY(firth_graph_attribute(op, name, &s->graph));
    if (s->graph.input_count || s->graph.output_count != op->output_count)
        return firth_reject(op, "%s must have no inputs and %d outputs", name, op->output_count);
    return FIRTH_OK;
}

/* The steps are kept aside, since the results' storage must be declared before them. */
static firth_status lower_side(firth_operation *op, firth_node *test, side *s) {
    firth_writer *w = op->w;
    firth_block unused = {0}, *outside = firth_divert(w, &unused);
    firth_begin_when(w, test);
    firth_block *inside = firth_divert(w, &s->steps);
    firth_status status = firth_lower_subgraph(op, &s->graph, NULL, s->results);
    firth_divert(w, inside);
    firth_end(w);
    firth_divert(w, outside);
    return status;
}

static bool is_decided_by_inputs(firth_code *c, firth_node *test) {
    firth_nodes loads = firth_loads(c, test);
    FIRTH_EACH (load, loads)
        if ((*load)->variable->role != FIRTH_ARGUMENT) return false;
    return true;
}

/* Gives each placeholder among a side's results the shape of the other side's, as far as that is
 * known outside it. */
static firth_status shape_placeholders(firth_operation *op, side *s, const side *other,
                                       int first_variable) {
    firth_writer *w = op->w;
    for (int i = 0; i < op->output_count; i++) {
        const firth_tensor *like = other->results[i];
        if (!like->rank || !firth_may_be_placeholder(s->results[i])) continue;
        unsigned local = firth_local_axes(w->code, like, first_variable);
        firth_node *extents[FIRTH_MAX_RANK];
        for (int axis = 0; axis < like->rank; axis++)
            extents[axis] = local >> axis & 1 ? firth_index(w->code, 0) : like->extents[axis];
        FIRTH_TRY(firth_check_extents(w, like->rank, extents));
        firth_block *outside = firth_divert(w, &s->steps);
        const firth_tensor *zeros = firth_new_zeros(w, s->results[i]->dtype, like->rank, extents);
        s->results[i] = firth_real_only_if(w, zeros, firth_truth(w->code, false));
        firth_divert(w, outside);
    }
    return FIRTH_OK;
}

static firth_status lower_sides(firth_operation *op, firth_node *test, side sides[2]) {
    int first_variable = op->w->code->variable_count;
    FIRTH_TRY(lower_side(op, test, &sides[0]));
    FIRTH_TRY(lower_side(op, firth_not(op->w->code, test), &sides[1]));
    for (int i = 0; i < 2 && !is_decided_by_inputs(op->w->code, test); i++)
        FIRTH_TRY(shape_placeholders(op, &sides[i], &sides[!i], first_variable));
    for (int i = 0; i < op->output_count; i++) {
        const firth_tensor *a = sides[0].results[i], *b = sides[1].results[i];
        if (a->dtype != b->dtype)
            return firth_reject(op, "result %d is %s in one branch and %s in the other", i,
                                firth_name_dtype(a->dtype), firth_name_dtype(b->dtype));
        if (a->rank != b->rank)
            return firth_refuse(op, "result %d has rank %d in one branch and %d in the other", i,
                                a->rank, b->rank);
    }
    return FIRTH_OK;
}

/* One of the node's results. */
typedef struct merged {
    firth_holder holder;
    firth_node *is_real; /* a scalar, if a side may give a placeholder */
} merged;

static void finish_side(firth_operation *op, const side *s, const merged *results) {
    firth_writer *w = op->w;
    firth_add_steps(w->code, w->block, s->steps);
    for (int i = 0; i < op->output_count; i++) {
        const firth_holder *h = &results[i].holder;
        if (s->results[i]->is_real) firth_set(w, results[i].is_real, s->results[i]->is_real);
        firth_holder filled = h->varying ? firth_holder_for(w, s->results[i], h->varying) : *h;
        firth_fill_holder(w, &filled, s->results[i]);
        if (h->varying) firth_trade_holders(w, h, &filled);
    }
}

/* Elements that both sides know alike stay known, for the sake of shape arithmetic. */
static const firth_tensor *read_merged(firth_writer *w, const merged *m, const firth_tensor *a,
                                       const firth_tensor *b) {
    const firth_tensor *t = firth_read_holder(w, &m->holder);
    if (m->is_real) return firth_real_only_if(w, t, m->is_real);
    if (!a->known || !b->known || !firth_is_same_tensor(a, b)) return t;
    firth_tensor *known = firth_duplicate(w->arena, t, 1, sizeof *t);
    known->known = a->known;
    return known;
}

static firth_status merge_sides(firth_operation *op, firth_node *test, const side sides[2]) {
    firth_writer *w = op->w;
    merged *results = FIRTH_NEW_ARRAY(w->arena, merged, op->output_count);
    for (int i = 0; i < op->output_count; i++) {
        const firth_tensor *a = sides[0].results[i], *b = sides[1].results[i];
        unsigned varying = firth_differing_axes(a, b);
        if (!varying) FIRTH_TRY(firth_check_extents(w, a->rank, a->extents));
        results[i].holder = firth_new_holder(w, a, varying);
        if (a->is_real || b->is_real) results[i].is_real = firth_let(w, firth_truth(w->code, true));
    }
    firth_begin_when(w, test);
    finish_side(op, &sides[0], results);
    firth_begin_otherwise(w);
    finish_side(op, &sides[1], results);
    firth_end(w);
    for (int i = 0; i < op->output_count; i++)
        op->outputs[i] = read_merged(w, &results[i], sides[0].results[i], sides[1].results[i]);
    return FIRTH_OK;
}

/* A build for the very sizes or flags that decide the condition would have only one side to lower.
 * The error stays as it is, for where there can be no such build. */
static void ask_to_decide(firth_operation *op, firth_node *test) {
    firth_writer *w = op->w;
    if (!is_decided_by_inputs(w->code, test)) return;
    firth_error *error = w->error;
    int64_t decided;
    w->error = FIRTH_NEW(w->arena, firth_error);
    firth_fixed_size(op, firth_convert(w->pool, FIRTH_I64, test), &decided);
    w->error = error;
}

static firth_status lower_if(firth_operation *op) {
    side sides[2];
    firth_node *test;
    FIRTH_TRY(read_side(op, "then_branch", &sides[0]));
    FIRTH_TRY(read_side(op, "else_branch", &sides[1]));
    FIRTH_TRY(read_condition(op, op->inputs[0], &test));
    test = firth_simplified(op->w, test);
    if (test->op == FIRTH_CONSTANT)
        return firth_lower_subgraph(op, &sides[!test->constant.integer].graph, NULL, op->outputs);
    firth_status status = lower_sides(op, test, sides);
    if (status == FIRTH_OK) return merge_sides(op, test, sides);

    ask_to_decide(op, test);
    return status;
}

/* Loop. */

/* A scalar, unless the body declares this input with one axis. */
static const firth_tensor *one_element(firth_operation *op, const firth_subgraph *body, int input,
                                       firth_node *value) {
    firth_tensor_port port;
    bool has_axis = firth_declared_input(op, body, input, &port) && port.rank == 1;
    return firth_list_tensor(op->w, firth_dtype_of(value->type), has_axis, 1, &value);
}

/* A trip only runs if the condition holds, so the body is given a constant. */
static firth_status lower_loop_trip(const firth_iteration *loop, firth_node *trip,
                                    const firth_tensor *const *carried,
                                    const firth_tensor **results, firth_node **goes_on) {
    firth_operation *op = loop->op;
    firth_writer *w = op->w;
    const firth_subgraph *body = loop->data;
    const firth_tensor **inputs = firth_new_tensor_list(w, body->input_count);
    const firth_tensor **outputs = firth_new_tensor_list(w, body->output_count);
    inputs[0] = one_element(op, body, 0, trip);
    inputs[1] = one_element(op, body, 1, firth_truth(w->code, true));
    for (int i = 0; i < loop->carried_count; i++)
        inputs[2 + i] = carried[i];
    FIRTH_TRY(firth_lower_subgraph(op, body, inputs, outputs));
    for (int i = 1; i < body->output_count; i++)
        results[i - 1] = outputs[i];
    return read_condition(op, outputs[0], goes_on);
}

static firth_status read_loop_bounds(firth_operation *op, firth_iteration *loop) {
    firth_code *c = op->w->code;
    loop->starts = firth_truth(c, true);
    if (firth_operand(op, 1)) FIRTH_TRY(read_condition(op, op->inputs[1], &loop->starts));
    if (!firth_operand(op, 0)) return FIRTH_OK;
    FIRTH_TRY(firth_required_scalar(op, 0, &loop->most));
    loop->most = firth_greatest(c, loop->most, firth_index(c, 0));
    return FIRTH_OK;
}

static firth_status lower_loop(firth_operation *op) {
    firth_subgraph body;
    FIRTH_TRY(firth_graph_attribute(op, "body", &body));
    int carried = op->input_count > 2 ? op->input_count - 2 : 0, results = body.output_count - 1;
    if (body.input_count != 2 + carried || results < carried || results < op->output_count)
        return firth_reject(op,
                            "the body has %d inputs and %d outputs, which do not fit the node's",
                            body.input_count, body.output_count);
    for (int i = 0; i < carried; i++)
        if (!op->inputs[2 + i])
            return firth_reject(op, "carried tensor %d has no initial value", i);
    firth_iteration loop = {op,
                            body.graph,
                            .carried_count = carried,
                            .stacked_count = results - carried,
                            .initial = carried ? op->inputs + 2 : NULL,
                            .lower_trip = lower_loop_trip,
                            .data = &body};
    FIRTH_TRY(read_loop_bounds(op, &loop));
    const firth_tensor **outputs = firth_new_tensor_list(op->w, results);
    FIRTH_TRY(firth_iterate(&loop, outputs));
    for (int i = 0; i < op->output_count; i++)
        op->outputs[i] = outputs[i];
    return FIRTH_OK;
}

const firth_operator firth_control_operators[] = {
    {"If", lower_if, 1, FIRTH_BOOLS, "T", -1, 0},
    {"Loop", lower_loop, 1, FIRTH_INDICES, "iba*", -1, 0},
    {0},
};
