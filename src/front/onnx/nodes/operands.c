/* A node's inputs and outputs, and what to ask for when a value must be a constant and is not. */
#include "front/onnx/walk.h"

#include <inttypes.h>

enum { MOST_VALUES = 1 << 16 };

const firth_tensor *firth_operand(const firth_operation *op, int index) {
    return index >= 0 && index < op->input_count ? op->inputs[index] : NULL;
}

bool firth_is_wanted(const firth_operation *op, int index) {
    return index < op->output_count && *op->visit->node->outputs.items[index];
}

bool firth_declared_output(const firth_operation *op, int index, firth_tensor_port *port) {
    const firth_visit *visit = op->visit;
    return firth_is_wanted(op, index) &&
           firth_has_declared_port(op->w->arena, visit->space->graph,
                                   visit->node->outputs.items[index], port);
}

bool firth_declared_input(const firth_operation *op, const firth_subgraph *subgraph, int index,
                          firth_tensor_port *port) {
    return firth_has_declared_port(op->w->arena, subgraph->graph,
                                   subgraph->graph->inputs.items[index], port);
}

firth_status firth_check_operand_rank(firth_operation *op, int index, int least, int most) {
    const firth_tensor *t = firth_operand(op, index);
    if (!t || (t->rank >= least && t->rank <= most)) return FIRTH_OK;
    const char *bound = least == most ? "" : t->rank < least ? "at least " : "at most ";
    return firth_reject(op, "input %d has the shape %s, but its rank must be %s%d", index,
                        firth_show_extents(op->w, t->rank, t->extents), bound,
                        t->rank < least ? least : most);
}

firth_status firth_check_operand_shape(firth_operation *op, int index, const char *what, int rank,
                                       firth_node *const *extents) {
    const firth_tensor *t = firth_operand(op, index);
    if (!t) return FIRTH_OK;
    firth_writer *w = op->w;
    const char *text = firth_format(w->arena, "%s has shape %s, but should have %s", what,
                                    firth_show_extents(w, t->rank, t->extents),
                                    firth_show_extents(w, rank, extents));
    if (t->rank != rank) return firth_reject(op, "%s", text);
    for (int axis = 0; axis < rank; axis++)
        FIRTH_TRY(firth_check(w, firth_equal(w, t->extents[axis], extents[axis]), "%s", text));
    return FIRTH_OK;
}

firth_status firth_check_result_rank(firth_operation *op, int64_t rank) {
    if (rank <= FIRTH_MAX_RANK) return FIRTH_OK;
    return firth_refuse(op, "the rank would be %" PRId64 ", and at most %d is supported", rank,
                        FIRTH_MAX_RANK);
}

firth_status firth_resolve_axis(firth_operation *op, int64_t axis, int rank, int *resolved) {
    if (axis < -rank || axis >= rank)
        return firth_reject(op, "the axis %" PRId64 " is out of range for rank %d", axis, rank);
    *resolved = (int)(axis < 0 ? axis + rank : axis);
    return FIRTH_OK;
}

firth_status firth_resolve_axes(firth_operation *op, int count, const int64_t *axes, int rank,
                                int *resolved) {
    unsigned seen = 0;
    for (int i = 0; i < count; i++) {
        int axis = 0;
        FIRTH_TRY(firth_resolve_axis(op, axes[i], rank, &axis));
        if (seen & 1U << axis) return firth_reject(op, "the axis %d is named twice", axis);
        seen |= 1U << axis;
        resolved[i] = axis;
    }
    return FIRTH_OK;
}

firth_status firth_resolve_axis_set(firth_operation *op, firth_integers list, int rank,
                                    firth_axes *axes) {
    *axes = 0;
    FIRTH_EACH (each, list) {
        int axis = 0;
        FIRTH_TRY(firth_resolve_axis(op, *each, rank, &axis));
        *axes |= 1U << axis;
    }
    return FIRTH_OK;
}

/* Needs. */

static void need_elements(firth_importer *im, firth_node *value) {
    firth_writer *w = &im->w;
    firth_sources pending = {0};
    firth_map seen = {.arena = w->arena};
    firth_add_sources(w, &pending, value);
    while (pending.parts.count) {
        const firth_sources *next = pending.parts.items[--pending.parts.count];
        if (firth_get(&seen, next)) continue;
        firth_put(&seen, next, next);
        if (next->input) FIRTH_PUSH(w->arena, *im->needs, (firth_need){next->input, true});
        FIRTH_EACH (part, next->parts)
            FIRTH_PUSH(w->arena, pending.parts, *part);
    }
}

static bool depends_on_shape(firth_writer *w, firth_node *value, const firth_tensor_port *input) {
    for (int axis = 0; axis < input->rank; axis++) {
        int size = input->axes[axis].size;
        if (size >= 0 && (!firth_is_known_at_entry(w->code, value) ||
                          firth_uses(w->code, value, w->code->arguments.items[size])))
            return true;
    }
    return false;
}

static firth_status want_constant(firth_operation *op, firth_node *value, const char *what) {
    firth_importer *im = op->visit->importer;
    firth_writer *w = op->w;
    *im->needs = (firth_needs){0};
    need_elements(im, value);
    bool needs_elements = im->needs->count;
    FIRTH_EACH (input, w->program->inputs)
        if (!needs_elements && depends_on_shape(w, value, input))
            FIRTH_PUSH(w->arena, *im->needs, (firth_need){input->name, false});
    if (!im->needs->count)
        return firth_refuse(op, "%s must be a constant, but is computed as the model runs", what);
    return firth_refuse(op, "%s must be a constant, but depends on the %s of the input \"%s\"",
                        what, needs_elements ? "elements" : "shape",
                        firth_printable(w->arena, im->needs->items[0].input));
}

firth_status firth_fixed_size(firth_operation *op, firth_node *size, int64_t *value) {
    size = firth_simplified(op->w, size);
    if (size->op != FIRTH_CONSTANT)
        return want_constant(
            op, size, firth_format(op->w->arena, "the size %s", firth_show_size(op->w, size)));
    *value = size->constant.integer;
    return FIRTH_OK;
}

/* Values. */

static firth_node *read_value(firth_writer *w, const firth_tensor *t, int64_t position) {
    firth_node *value = firth_at_flat(w, t, firth_index(w->code, position));
    if (t->array->table && value->op == FIRTH_LOAD &&
        position < firth_size_of(w, t)->constant.integer)
        value = firth_table_element(w, t->array, position);
    return firth_is_integer(value->type) ? firth_convert(w->pool, FIRTH_I64, value) : value;
}

static firth_status read_values(firth_operation *op, int index, firth_nodes *values) {
    const firth_tensor *t = firth_operand(op, index);
    int64_t count = 0;
    *values = (firth_nodes){0};
    if (t) FIRTH_TRY(firth_fixed_size(op, firth_size_of(op->w, t), &count));
    if (count > MOST_VALUES)
        return firth_refuse(op, "input %d may have at most %d elements", index, MOST_VALUES);
    for (int64_t i = 0; i < count; i++)
        FIRTH_PUSH(op->w->arena, *values, read_value(op->w, t, i));
    return FIRTH_OK;
}

firth_status firth_operand_values(firth_operation *op, int index, firth_nodes *values) {
    FIRTH_TRY(read_values(op, index, values));
    FIRTH_EACH (value, *values)
        *value = firth_hold_size(op->w, *value);
    return FIRTH_OK;
}

firth_status firth_operand_extents(firth_operation *op, int index, firth_extents *shape) {
    firth_nodes values;
    FIRTH_TRY(firth_check_operand_rank(op, index, 0, 1));
    FIRTH_TRY(firth_operand_values(op, index, &values));
    FIRTH_TRY(firth_check_result_rank(op, values.count));
    *shape = (firth_extents){.rank = values.count};
    for (int axis = 0; axis < values.count; axis++)
        shape->of[axis] = values.items[axis];
    return FIRTH_OK;
}

firth_status firth_operand_scalar(firth_operation *op, int index, firth_node **value) {
    firth_writer *w = op->w;
    const firth_tensor *t = firth_operand(op, index);
    if (!t) return FIRTH_OK;
    firth_node *is_single = firth_equal(w, firth_size_of(w, t), firth_index(w->code, 1));
    FIRTH_TRY(firth_check(w, is_single, "input %d must be a single number, but has the shape %s",
                          index, firth_show_extents(w, t->rank, t->extents)));
    *value = firth_hold_size(w, read_value(w, t, 0));
    return FIRTH_OK;
}

firth_status firth_optional_scalar(firth_operation *op, int index, firth_node **value) {
    firth_nodes values;
    FIRTH_TRY(firth_operand_values(op, index, &values));
    if (values.count > 1)
        return firth_reject(op, "input %d must have one element, but has %d", index, values.count);
    if (values.count) *value = values.items[0];
    return FIRTH_OK;
}

firth_status firth_required_scalar(firth_operation *op, int index, firth_node **value) {
    *value = NULL;
    FIRTH_TRY(firth_optional_scalar(op, index, value));
    return *value ? FIRTH_OK : firth_reject(op, "input %d must have one element", index);
}

static firth_status read_constants(firth_operation *op, int index, firth_type type,
                                   firth_nodes *values) {
    FIRTH_TRY(read_values(op, index, values));
    FIRTH_EACH (value, *values) {
        *value = firth_simplified(op->w, firth_convert(op->w->pool, type, *value));
        if ((*value)->op != FIRTH_CONSTANT)
            return want_constant(op, *value, firth_format(op->w->arena, "input %d", index));
    }
    return FIRTH_OK;
}

firth_status firth_operand_integers(firth_operation *op, int index, firth_integers *values) {
    firth_nodes constants;
    FIRTH_TRY(read_constants(op, index, FIRTH_I64, &constants));
    *values = (firth_integers){0};
    FIRTH_EACH (constant, constants)
        FIRTH_PUSH(op->w->arena, *values, (*constant)->constant.integer);
    return FIRTH_OK;
}

firth_status firth_operand_reals(firth_operation *op, int index, firth_reals *values) {
    firth_nodes constants;
    FIRTH_TRY(read_constants(op, index, FIRTH_F64, &constants));
    *values = (firth_reals){0};
    FIRTH_EACH (constant, constants)
        FIRTH_PUSH(op->w->arena, *values, (*constant)->constant.f64);
    return FIRTH_OK;
}
