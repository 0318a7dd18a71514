/* Operators that make a tensor from a few numbers. */
#include "front/onnx/nodes/operator.h"
#include "front/onnx/writer/ratio.h"

static const firth_tensor *float_table(firth_writer *w, int rank, firth_reals values) {
    float *elements = FIRTH_NEW_ARRAY(w->arena, float, values.count);
    for (int i = 0; i < values.count; i++)
        elements[i] = (float)values.items[i];
    return firth_table_tensor(w, FIRTH_FLOAT32, rank, (int64_t[]){values.count}, elements);
}

static const firth_tensor *integer_table(firth_writer *w, int rank, firth_integers values) {
    const void *elements =
        firth_duplicate(w->arena, values.items, (size_t)values.count, sizeof *values.items);
    return firth_table_tensor(w, FIRTH_INT64, rank, (int64_t[]){values.count}, elements);
}

static firth_status lower_constant(firth_operation *op) {
    firth_writer *w = op->w;
    const firth_tensor **y = op->outputs;
    double real = firth_real_attribute(op, "value_float", 0);
    int64_t integer = firth_integer_attribute(op, "value_int", 0);
    if (firth_has_attribute(op, "value")) return firth_tensor_attribute(op, "value", y);
    if (firth_has_attribute(op, "sparse_value"))
        return firth_tensor_attribute(op, "sparse_value", y);
    if (firth_has_attribute(op, "value_float"))
        *y = float_table(w, 0, (firth_reals){&real, 1, 1});
    else if (firth_has_attribute(op, "value_floats"))
        *y = float_table(w, 1, firth_reals_attribute(op, "value_floats"));
    else if (firth_has_attribute(op, "value_int"))
        *y = integer_table(w, 0, (firth_integers){&integer, 1, 1});
    else if (firth_has_attribute(op, "value_ints"))
        *y = integer_table(w, 1, firth_integers_attribute(op, "value_ints"));
    else if (firth_has_attribute(op, "value_string") || firth_has_attribute(op, "value_strings"))
        return firth_refuse(op, "strings are not supported");
    return *y ? FIRTH_OK : firth_reject(op, "no attribute gives the value");
}

static firth_status lower_constant_of_shape(firth_operation *op) {
    firth_writer *w = op->w;
    const firth_tensor *value = NULL;
    firth_extents shape;
    FIRTH_TRY(firth_tensor_attribute(op, "value", &value));
    if (value && firth_small_count(value) != 1)
        return firth_reject(op, "the attribute value must have one element");
    FIRTH_TRY(firth_operand_extents(op, 0, &shape));
    FIRTH_TRY(firth_check_extents(w, shape.rank, shape.of));
    firth_map_writer y =
        firth_begin_map(w, value ? value->dtype : FIRTH_FLOAT32, shape.rank, shape.of);
    op->outputs[0] = firth_end_map(w, &y,
                                   value ? firth_at_flat(w, value, firth_index(w->code, 0))
                                         : firth_real(w, y.tensor, 0));
    return FIRTH_OK;
}

static firth_status count_steps(firth_writer *w, firth_node *span, firth_node *step,
                                firth_node **count) {
    firth_code *c = w->code;
    if (firth_is_floating(span->type)) {
        span = firth_convert(w->pool, FIRTH_F64, span);
        firth_node *steps = firth_div(w, span, firth_convert(w->pool, FIRTH_F64, step));
        return firth_truncate_size(w, firth_math_of(w, FIRTH_MATH_CEIL, steps), count);
    }
    firth_node *goes_back = firth_simplified(w, firth_below_zero(w, step));
    span = firth_select(w->pool, goes_back, firth_scale(c, span, -1), span);
    step = firth_select(w->pool, goes_back, firth_scale(c, step, -1), step);
    *count = firth_offset(c, firth_divide_down(c, firth_offset(c, span, -1), step), 1);
    return FIRTH_OK;
}

static firth_status lower_range(firth_operation *op) {
    firth_writer *w = op->w;
    firth_node *start = NULL, *limit = NULL, *step = NULL, *count = NULL;
    FIRTH_TRY(firth_operand_scalar(op, 0, &start));
    FIRTH_TRY(firth_operand_scalar(op, 1, &limit));
    FIRTH_TRY(firth_operand_scalar(op, 2, &step));
    FIRTH_TRY(firth_check(w, firth_binary(w->pool, FIRTH_NE, step, firth_like(w, step, 0)),
                          "the step is 0"));
    FIRTH_TRY(count_steps(w, firth_sub(w, limit, start), step, &count));
    count = firth_hold_size(w, firth_greatest(w->code, count, firth_index(w->code, 0)));
    firth_map_writer y = firth_begin_map(w, op->inputs[0]->dtype, 1, &count);
    firth_node *offset = firth_mul(w, firth_convert(w->pool, step->type, y.at[0]), step);
    firth_node *value = firth_convert(w->pool, y.tensor->array->type, firth_add(w, start, offset));
    op->outputs[0] = firth_end_map(w, &y, value);
    return FIRTH_OK;
}

static firth_status lower_eye_like(firth_operation *op) {
    firth_writer *w = op->w;
    const firth_tensor *x = op->inputs[0];
    firth_dtype dtype = x->dtype;
    FIRTH_TRY(firth_check_operand_rank(op, 0, 2, 2));
    FIRTH_TRY(firth_take_dtype(firth_integer_attribute(op, "dtype", dtype), &dtype, w->location,
                               w->error));
    firth_node *diagonal = firth_index(w->code, firth_integer_attribute(op, "k", 0));
    firth_map_writer y = firth_begin_map(w, dtype, 2, x->extents);
    firth_node *is_on = firth_equal(w, firth_minus(w->code, y.at[1], y.at[0]), diagonal);
    op->outputs[0] = firth_end_map(w, &y, firth_convert(w->pool, y.tensor->array->type, is_on));
    return FIRTH_OK;
}

static firth_status read_depth(firth_operation *op, firth_node **depth) {
    FIRTH_TRY(firth_operand_scalar(op, 1, depth));
    if ((*depth)->type == FIRTH_BOOL) return firth_reject(op, "the depth must be a number");
    if (firth_is_floating((*depth)->type)) FIRTH_TRY(firth_truncate_size(op->w, *depth, depth));
    *depth = firth_hold_size(op->w, *depth);
    return firth_check_extents(op->w, 1, depth);
}

static firth_status lower_one_hot(firth_operation *op) {
    firth_writer *w = op->w;
    const firth_tensor *indices = op->inputs[0], *values = op->inputs[2];
    firth_node *depth = NULL, *extents[FIRTH_MAX_RANK] = {0}, *at[FIRTH_MAX_RANK] = {0};
    int rank = indices->rank + 1, hot = 0;
    FIRTH_TRY(firth_check_result_rank(op, rank));
    FIRTH_TRY(firth_resolve_axis(op, firth_integer_attribute(op, "axis", -1), rank, &hot));
    FIRTH_TRY(read_depth(op, &depth));
    FIRTH_TRY(firth_check(w, firth_equal(w, firth_size_of(w, values), firth_index(w->code, 2)),
                          "there must be two values: off and on"));
    for (int axis = 0; axis < rank; axis++)
        extents[axis] = axis == hot ? depth : indices->extents[axis - (axis > hot)];
    firth_map_writer y = firth_begin_map(w, values->dtype, rank, extents);
    for (int axis = 0; axis < indices->rank; axis++)
        at[axis] = y.at[axis + (axis >= hot)];
    firth_node *index = firth_cast(w, FIRTH_INT64, firth_at(w, indices, at));
    if (op->opset >= 11) index = firth_from_end(w, index, depth);
    firth_node *off = firth_at_flat(w, values, firth_index(w->code, 0));
    firth_node *on = firth_at_flat(w, values, firth_index(w->code, 1));
    op->outputs[0] =
        firth_end_map(w, &y, firth_select(w->pool, firth_equal(w, index, y.at[hot]), on, off));
    return FIRTH_OK;
}

const firth_operator firth_constant_operators[] = {
    {"Constant", lower_constant, 1, FIRTH_ANY_TYPE, "", 1, 0},
    {"ConstantOfShape", lower_constant_of_shape, 9, FIRTH_INDICES, "T", 1, 0},
    {"EyeLike", lower_eye_like, 9, FIRTH_ANY_TYPE, "T", 1, 0},
    {"OneHot", lower_one_hot, 9, FIRTH_NUMBERS, "TAA", 1, 0},
    {"Range", lower_range, 11, FIRTH_FLOATS | FIRTH_INDICES | FIRTH_ONLY(FIRTH_INT16), "TTT", 1, 0},
    {0},
};
