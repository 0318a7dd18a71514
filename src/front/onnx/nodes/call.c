/* A node outside the standard domains is the C function of its name. The function's steps are
 * copied into the program, so passes treat them like those of any other node. */
#include "front/onnx/nodes/call.h"

#include "front/onnx/nodes/call_copy.h"
#include "poly/reach.h"

#include <string.h>

typedef struct call {
    firth_operation *op;
    firth_writer *w;
    firth_code *callee;
    firth_stand_in *arguments;
    firth_reach *reaches;
    FIRTH_LIST(int) inputs, outputs; /* the array arguments that take each */
} call;

static const firth_variable *parameter(const call *job, int index) {
    return job->callee->arguments.items[index];
}

static bool is_declared(const firth_node *extent) {
    return !firth_is_constant(extent, FIRTH_UNKNOWN_EXTENT);
}

static firth_node *copy_size(const call *job, firth_node *size) {
    firth_code_copier copier = firth_new_code_copier(job->w, job->callee, job->arguments);
    return firth_simplified(job->w, firth_copy_callee_node(&copier, size));
}

/* How a parameter of this rank sees a shape: its first axis takes in all that the others leave. */
static firth_extents view_of(firth_writer *w, int rank, int given_rank, firth_node *const *given) {
    firth_extents view = {.rank = rank};
    for (int axis = rank - 1; axis > 0; axis--)
        view.of[axis] = given_rank ? given[--given_rank] : firth_index(w->code, 1);
    view.of[0] = firth_product_of(w, given_rank, given);
    return view;
}

/* Scalars. */

static firth_status bind_integer(const call *job, int index, firth_node *value) {
    firth_writer *w = job->w;
    const firth_variable *p = parameter(job, index);
    int bits = 8 * firth_type_size(p->type) - firth_is_signed(p->type);
    int64_t most = p->type == FIRTH_BOOL ? 1 : bits < 63 ? (INT64_C(1) << bits) - 1 : INT64_MAX;
    firth_node *least = firth_index(w->code, firth_is_signed(p->type) ? -most - 1 : 0);
    firth_node *fits =
        firth_both(w->code, firth_binary(w->pool, FIRTH_LE, least, value),
                   firth_binary(w->pool, FIRTH_LE, value, firth_index(w->code, most)));
    job->arguments[index].value =
        (p->type == FIRTH_BOOL ? firth_convert : firth_narrow)(w->pool, p->type, value);
    return firth_check(w, fits, "the parameter `%s` is too narrow for %s", p->name,
                       firth_show_size(w, value));
}

static firth_status bind_scalar(const call *job, int index) {
    firth_operation *op = job->op;
    const firth_variable *p = parameter(job, index);
    if (!firth_has_attribute(op, p->name))
        return firth_is_integer(p->type)
                   ? FIRTH_OK
                   : firth_reject(op, "no attribute gives the parameter `%s`", p->name);
    if (!firth_is_floating(p->type))
        return bind_integer(job, index,
                            firth_index(job->w->code, firth_integer_attribute(op, p->name, 0)));
    firth_scalar value = {.f64 = firth_real_attribute(op, p->name, 0)};
    job->arguments[index].value =
        firth_convert(job->w->pool, p->type, firth_constant(job->w->pool, FIRTH_F64, value));
    return FIRTH_OK;
}

static firth_status sort_parameters(call *job) {
    firth_operation *op = job->op;
    for (int i = 0; i < job->callee->arguments.count; i++) {
        const firth_variable *p = parameter(job, i);
        if (p->ring)
            return firth_refuse(op,
                                "the function swaps its parameter `%s` with another pointer; swap "
                                "local arrays instead",
                                p->name);
        if (!p->rank)
            FIRTH_TRY(bind_scalar(job, i));
        else if (job->reaches[i].is_written)
            FIRTH_PUSH(job->w->arena, job->outputs, i);
        else
            FIRTH_PUSH(job->w->arena, job->inputs, i);
    }
    int extra = op->output_count - job->outputs.count;
    if (job->inputs.count != op->input_count || extra > job->callee->outputs.count)
        return firth_reject(
            op,
            "the node has %d inputs and %d outputs, but the function reads %d arrays and writes %d",
            op->input_count, op->output_count, job->inputs.count, job->outputs.count);
    return FIRTH_OK;
}

static firth_status bind_input(const call *job, int input) {
    const firth_variable *p = parameter(job, job->inputs.items[input]);
    const firth_tensor *t = job->op->inputs[input];
    if (!t)
        return firth_reject(job->op, "input %d is blank, but the parameter `%s` needs it", input,
                            p->name);
    if (firth_working_type(t->dtype) != p->type)
        return firth_reject(job->op, "input %d is %s, but the parameter `%s` holds %s", input,
                            firth_name_dtype(t->dtype), p->name, firth_type_name(p->type));
    firth_extents view = view_of(job->w, p->rank, t->rank, t->extents);
    job->arguments[job->inputs.items[input]].array = firth_reshape(job->w, t, view.rank, view.of);
    return FIRTH_OK;
}

/* Sizes. */

/* Binds the one unknown of `declared`, if it has one, taking it to be linear in that. */
static firth_status solve(const call *job, firth_node *declared, firth_node *actual) {
    firth_writer *w = job->w;
    firth_code_copier copier = firth_new_code_copier(w, job->callee, job->arguments);
    firth_node *at_zero = firth_copy_callee_node(&copier, declared);
    int unknown = copier.missing;
    if (unknown < 0) return FIRTH_OK;
    job->arguments[unknown].value = firth_number(w->pool, parameter(job, unknown)->type, 1);
    copier = firth_new_code_copier(w, job->callee, job->arguments);
    firth_node *slope = firth_minus(w->code, firth_copy_callee_node(&copier, declared), at_zero);
    job->arguments[unknown].value = NULL;
    if (copier.missing >= 0 || firth_is_constant(slope, 0)) return FIRTH_OK;
    firth_node *value = firth_divide_down(w->code, firth_minus(w->code, actual, at_zero), slope);
    return bind_integer(job, unknown, firth_hold_size(w, value));
}

static firth_status solve_from_inputs(const call *job) {
    FIRTH_EACH (index, job->inputs) {
        const firth_variable *p = parameter(job, *index);
        for (int axis = 0; axis < p->rank; axis++)
            FIRTH_TRY(solve(job, p->extents[axis], job->arguments[*index].array->extents[axis]));
    }
    return FIRTH_OK;
}

/* The extent that the model declares for an axis of an output, or NULL. */
static firth_node *stated_extent(firth_writer *w, firth_axis axis) {
    if (axis.extent >= 0) return firth_index(w->code, axis.extent);
    for (int i = 0; axis.label && i < w->program->sizes.count; i++)
        if (strcmp(axis.label, w->program->sizes.items[i]) == 0)
            return firth_value_of(w->code, w->code->arguments.items[i]);
    return NULL;
}

static firth_status solve_from_outputs(const call *job) {
    for (int i = 0; i < job->outputs.count; i++) {
        const firth_variable *p = parameter(job, job->outputs.items[i]);
        firth_tensor_port port;
        if (!firth_declared_output(job->op, i, &port) || port.rank != p->rank) continue;
        for (int axis = 0; axis < p->rank; axis++) {
            firth_node *extent = stated_extent(job->w, port.axes[axis]);
            if (extent) FIRTH_TRY(solve(job, p->extents[axis], extent));
        }
    }
    return FIRTH_OK;
}

static firth_status solve_sizes(const call *job) {
    int count = job->callee->arguments.count, unknown = -1;
    for (int round = 0; round < count; round++)
        FIRTH_TRY(solve_from_inputs(job));
    FIRTH_TRY(solve_from_outputs(job));
    for (int i = 0; i < count; i++) {
        if (parameter(job, i)->rank || job->arguments[i].value) continue;
        if (unknown >= 0 || !job->inputs.count)
            return firth_reject(job->op,
                                "nothing gives the size `%s`; declare an input array with it, or "
                                "add an attribute of that name",
                                parameter(job, i)->name);
        unknown = i;
    }
    return unknown < 0 ? FIRTH_OK
                       : bind_integer(job, unknown, firth_size_of(job->w, job->op->inputs[0]));
}

/* Outputs. */

/* The declared one; but the first input's if the two are declared alike, or this has none. */
static firth_extents implied_shape(const call *job, const firth_variable *p) {
    firth_extents shape = {.rank = p->rank};
    const firth_tensor *view =
        job->inputs.count ? job->arguments[job->inputs.items[0]].array : NULL;
    bool is_like_input = view && view->rank == p->rank;
    for (int axis = 0; axis < p->rank; axis++) {
        shape.of[axis] = copy_size(job, p->extents[axis]);
        is_like_input =
            is_like_input && shape.of[axis] == firth_simplified(job->w, view->extents[axis]);
    }
    if (view && (is_like_input || !is_declared(p->extents[0]))) {
        shape.rank = job->op->inputs[0]->rank;
        firth_put_nodes(shape.of, job->op->inputs[0]->extents, shape.rank);
    }
    return shape;
}

static firth_extents output_shape(const call *job, int output) {
    const firth_variable *p = parameter(job, job->outputs.items[output]);
    firth_extents implied = implied_shape(job, p);
    firth_tensor_port port;
    if (!firth_declared_output(job->op, output, &port) || port.rank < 0 ||
        (port.rank == implied.rank && is_declared(p->extents[0]) && p->rank == port.rank))
        return implied;
    firth_extents shape = {.rank = port.rank};
    for (int axis = 0; axis < port.rank; axis++) {
        shape.of[axis] = stated_extent(job->w, port.axes[axis]);
        if (!shape.of[axis] && axis >= implied.rank) return implied;
        if (!shape.of[axis]) shape.of[axis] = implied.of[axis];
    }
    return shape;
}

static firth_status bind_output(const call *job, int output, firth_extents *shape) {
    const firth_variable *p = parameter(job, job->outputs.items[output]);
    firth_dtype dtype = firth_dtype_of(p->type);
    firth_tensor_port port;
    if (!dtype)
        return firth_refuse(job->op, "no tensor has the type of the parameter `%s`", p->name);
    if (firth_declared_output(job->op, output, &port)) dtype = port.dtype;
    if (firth_working_type(dtype) != p->type)
        return firth_reject(job->op, "output %d is %s, but the parameter `%s` holds %s", output,
                            firth_name_dtype(dtype), p->name, firth_type_name(p->type));
    *shape = output_shape(job, output);
    FIRTH_TRY(firth_check_extents(job->w, shape->rank, shape->of));
    firth_extents view = view_of(job->w, p->rank, shape->rank, shape->of);
    job->arguments[job->outputs.items[output]].array =
        firth_new_zeros(job->w, dtype, view.rank, view.of);
    return FIRTH_OK;
}

static firth_status check_array(const call *job, int index) {
    firth_writer *w = job->w;
    const firth_variable *p = parameter(job, index);
    const firth_tensor *t = job->arguments[index].array;
    const firth_reach *reach = &job->reaches[index];
    for (int axis = !is_declared(p->extents[0]); axis < p->rank; axis++)
        FIRTH_TRY(firth_check_equal(
            w, copy_size(job, p->extents[axis]), t->extents[axis],
            firth_format(w->arena, "the declared and the given extent of `%s`", p->name)));
    if (!reach->is_certain) return FIRTH_OK;
    firth_node *fits = firth_both(
        w->code, firth_at_most(w->code, firth_index(w->code, 0), copy_size(job, reach->first)),
        firth_at_most(w->code, copy_size(job, reach->end), firth_size_of(w, t)));
    return firth_check(w, fits, "the function would reach outside the elements of `%s`", p->name);
}

/* What the function returns is the last output if one is left, and otherwise a status. */
static firth_status take_returned(const call *job, firth_node *value) {
    firth_operation *op = job->op;
    if (op->output_count <= job->outputs.count)
        return firth_is_integer(value->type)
                   ? firth_check(job->w, firth_equal(job->w, value, firth_like(job->w, value, 0)),
                                 "the function did not return 0")
                   : FIRTH_OK;
    if (!firth_dtype_of(value->type))
        return firth_refuse(op, "no tensor has the type that the function returns");
    op->outputs[job->outputs.count] =
        firth_list_tensor(job->w, firth_dtype_of(value->type), 0, 1, &value);
    return FIRTH_OK;
}

static firth_status run_callee(const call *job, const firth_extents *shapes) {
    firth_code *callee = job->callee;
    firth_code_copier copier = firth_new_code_copier(job->w, callee, job->arguments);
    firth_copy_callee_steps(&copier, callee->body);
    for (int i = 0; i < job->outputs.count && i < job->op->output_count; i++)
        job->op->outputs[i] = firth_reshape(job->w, job->arguments[job->outputs.items[i]].array,
                                            shapes[i].rank, shapes[i].of);
    if (!callee->outputs.count) return FIRTH_OK;
    return take_returned(
        job, firth_copy_callee_node(&copier, firth_value_of(callee, callee->outputs.items[0])));
}

firth_status firth_lower_c_call(firth_operation *op, firth_code *callee) {
    firth_arena *arena = op->w->arena;
    int count = callee->arguments.count;
    call job = {op, op->w, callee, FIRTH_NEW_ARRAY(arena, firth_stand_in, count),
                .reaches = FIRTH_NEW_ARRAY(arena, firth_reach, count)};
    FIRTH_TRY(firth_find_reaches(callee, job.reaches, op->w->error));
    FIRTH_TRY(sort_parameters(&job));
    for (int i = 0; i < job.inputs.count; i++)
        FIRTH_TRY(bind_input(&job, i));
    FIRTH_TRY(solve_sizes(&job));
    firth_extents *shapes = FIRTH_NEW_ARRAY(arena, firth_extents, job.outputs.count);
    for (int i = 0; i < job.outputs.count; i++)
        FIRTH_TRY(bind_output(&job, i, &shapes[i]));
    for (int i = 0; i < count; i++)
        if (parameter(&job, i)->rank) FIRTH_TRY(check_array(&job, i));
    return run_callee(&job, shapes);
}
