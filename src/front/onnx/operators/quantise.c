/* Linear quantisation, where an integer q stands for (q - zero point) * scale, and the products and
 * convolutions of such integers, which are summed exactly in int32. */
#include "front/onnx/operators/convolution.h"
#include "front/onnx/operators/product.h"

enum { QUANTA = FIRTH_BYTES | FIRTH_ONLY(FIRTH_INT16) | FIRTH_ONLY(FIRTH_UINT16) };
enum { WHOLE = -1 }; /* in place of an axis: one value serves the whole tensor */

/* A scale or a zero point. It stretches to the tensor that it is for, or has blocks
 * along `axis`. */
typedef struct parameter {
    const firth_tensor *values; /* NULL if it is left out */
    int axis;
    int64_t block;
} parameter;

static firth_node *parameter_at(firth_writer *w, const parameter *p, firth_map_writer y,
                                firth_type type) {
    if (!p->values) return firth_number(w->pool, type, 0);
    if (p->block) {
        y.at[p->axis] = firth_divide_down(w->code, y.at[p->axis], firth_index(w->code, p->block));
        return firth_convert(w->pool, type, firth_at(w, p->values, y.at));
    }
    return firth_convert(w->pool, type, firth_at_stretched(w, p->values, y.tensor->rank, y.at));
}

static bool is_single(const firth_tensor *t) {
    return t->rank == 0 || (t->rank == 1 && firth_is_constant(t->extents[0], 1));
}

/* Reads an input that is one value, a vector along `axis` of x, or a tensor that stretches to x. */
static firth_status read_parameter(firth_operation *op, int index, const firth_tensor *x, int axis,
                                   parameter *p) {
    firth_writer *w = op->w;
    const firth_tensor *t = firth_operand(op, index);
    *p = (parameter){t, axis, 0};
    if (!t) return FIRTH_OK;
    if (is_single(t) || axis == WHOLE) {
        firth_node *size = firth_size_of(w, t), *one = firth_index(w->code, 1);
        FIRTH_TRY(
            firth_check(w, firth_equal(w, size, one), "input %d must be a single value", index));
        if (t->rank) p->values = firth_reshape(w, t, 0, t->extents);
        return FIRTH_OK;
    }
    if (t->rank == 1) {
        firth_node *extents[FIRTH_MAX_RANK] = {t->extents[0]};
        for (int i = 1; i < x->rank - axis; i++)
            extents[i] = firth_index(w->code, 1);
        p->values = firth_reshape(w, t, x->rank - axis, extents);
    }
    return firth_check_stretches(w, p->values, x->rank, x->extents);
}

static firth_status read_blocked(firth_operation *op, int index, int axis, int64_t block,
                                 parameter *p) {
    firth_code *c = op->w->code;
    firth_tensor shape = *op->inputs[0];
    shape.extents[axis] = firth_divide_up(c, shape.extents[axis], firth_index(c, block));
    *p = (parameter){firth_operand(op, index), axis, block};
    return firth_check_operand_shape(op, index, index == 1 ? "the scale" : "the zero point",
                                     shape.rank, shape.extents);
}

/* Those of QuantizeLinear and DequantizeLinear. */
static firth_status read_parameters(firth_operation *op, parameter *scale, parameter *zero) {
    const firth_tensor *x = op->inputs[0];
    int64_t block = firth_integer_attribute(op, "block_size", 0);
    int axis = WHOLE;
    if (block < 0 || block > INT32_MAX)
        return firth_reject(op, "block_size must be from 0 to %d", INT32_MAX);
    if (!is_single(op->inputs[1]) && op->opset >= 13)
        FIRTH_TRY(firth_resolve_axis(op, firth_integer_attribute(op, "axis", 1), x->rank, &axis));
    if (block && axis != WHOLE) {
        FIRTH_TRY(read_blocked(op, 1, axis, block, scale));
        return read_blocked(op, 2, axis, block, zero);
    }
    FIRTH_TRY(firth_check_operand_rank(op, 1, 0, 1));
    FIRTH_TRY(read_parameter(op, 1, x, axis, scale));
    return read_parameter(op, 2, x, axis, zero);
}

/* An attribute that names one of `allowed`, or is 0 or absent to leave `*dtype` as it is. */
static firth_status read_dtype(firth_operation *op, const char *name, unsigned allowed,
                               firth_dtype *dtype) {
    int64_t number = firth_integer_attribute(op, name, 0);
    if (!number) return FIRTH_OK;
    FIRTH_TRY(firth_take_dtype(number, dtype, op->w->location, op->w->error));
    if (allowed & FIRTH_ONLY(*dtype)) return FIRTH_OK;
    return firth_reject(op, "%s may not be %s", name, firth_name_dtype(*dtype));
}

static firth_status check_dtype(firth_operation *op, int index, unsigned allowed) {
    const firth_tensor *t = firth_operand(op, index);
    if (!t || allowed & FIRTH_ONLY(t->dtype)) return FIRTH_OK;
    return firth_reject(op, "input %d may not be %s here", index, firth_name_dtype(t->dtype));
}

/* Rounds to even, adds the zero point and saturates. A NaN becomes the least integer. */
static firth_node *quantise(firth_writer *w, firth_node *ratio, firth_node *zero,
                            firth_dtype dtype) {
    firth_type type = firth_working_type(dtype);
    int64_t count = INT64_C(1) << 8 * firth_type_size(type);
    int64_t least = firth_is_signed(type) ? -count / 2 : 0;
    firth_node *low = firth_number(w->pool, ratio->type, least);
    firth_node *high = firth_number(w->pool, ratio->type, least + count - 1);
    firth_node *q = firth_add(w, firth_math_of(w, FIRTH_MATH_RINT, ratio), zero);
    q = firth_select(w->pool, firth_below(w, low, q), q, low);
    q = firth_select(w->pool, firth_below(w, q, high), q, high);
    return firth_convert(w->pool, type, firth_convert(w->pool, FIRTH_I32, q));
}

static const firth_tensor *quantise_all(firth_writer *w, const firth_tensor *x,
                                        const parameter *scale, const parameter *zero,
                                        firth_dtype precision, firth_dtype dtype) {
    firth_type type = firth_working_type(precision);
    firth_map_writer y = firth_begin_map(w, dtype, x->rank, x->extents);
    firth_node *value = firth_cast(w, precision, firth_at(w, x, y.at));
    firth_node *step = firth_cast(w, precision, parameter_at(w, scale, y, type));
    firth_node *ratio = firth_cast(w, precision, firth_div(w, value, step));
    return firth_end_map(w, &y, quantise(w, ratio, parameter_at(w, zero, y, type), dtype));
}

static firth_status lower_quantise(firth_operation *op) {
    const firth_tensor *zeros = firth_operand(op, 2);
    firth_dtype dtype = zeros ? zeros->dtype : FIRTH_UINT8, precision = op->inputs[1]->dtype;
    parameter scale = {0}, zero = {0};
    FIRTH_TRY(check_dtype(op, 1, FIRTH_FLOATS | FIRTH_ONLY(FIRTH_INT32)));
    if (precision == FIRTH_INT32) precision = FIRTH_FLOAT64;
    FIRTH_TRY(read_dtype(op, "output_dtype", QUANTA, &dtype));
    FIRTH_TRY(read_dtype(op, "precision", FIRTH_FLOATS, &precision));
    FIRTH_TRY(check_dtype(op, 2, QUANTA & FIRTH_ONLY(dtype)));
    FIRTH_TRY(read_parameters(op, &scale, &zero));
    op->outputs[0] = quantise_all(op->w, op->inputs[0], &scale, &zero, precision, dtype);
    return FIRTH_OK;
}

static firth_node *centred(firth_writer *w, const firth_tensor *x, const parameter *zero,
                           firth_map_writer y) {
    firth_node *q = firth_convert(w->pool, FIRTH_I32, firth_at(w, x, y.at));
    return firth_sub(w, q, parameter_at(w, zero, y, FIRTH_I32));
}

static firth_status lower_dequantise(firth_operation *op) {
    firth_writer *w = op->w;
    const firth_tensor *x = op->inputs[0];
    firth_dtype dtype = op->inputs[1]->dtype;
    parameter scale = {0}, zero = {0};
    FIRTH_TRY(read_dtype(op, "output_dtype", FIRTH_FLOATS, &dtype));
    FIRTH_TRY(read_parameters(op, &scale, &zero));
    firth_type type = firth_working_type(dtype);
    firth_map_writer y = firth_begin_map(w, dtype, x->rank, x->extents);
    firth_node *steps = firth_convert(w->pool, type, centred(w, x, &zero, y));
    op->outputs[0] = firth_end_map(w, &y, firth_mul(w, steps, parameter_at(w, &scale, y, type)));
    return FIRTH_OK;
}

static firth_status lower_dynamic(firth_operation *op) {
    firth_writer *w = op->w;
    const firth_tensor *x = op->inputs[0];
    firth_node *nothing = firth_real(w, x, 0);
    firth_axes all = firth_axes_from(0, x->rank);
    const firth_tensor *low = firth_reduce_from(w, x, all, FIRTH_LEAST, nothing);
    const firth_tensor *high = firth_reduce_from(w, x, all, FIRTH_GREATEST, nothing);
    firth_map_writer y = firth_begin_map(w, x->dtype, 0, x->extents);
    firth_node *range = firth_sub(w, firth_at(w, high, y.at), firth_at(w, low, y.at));
    firth_node *step = firth_select(w->pool, firth_equal(w, range, nothing), firth_real(w, x, 1),
                                    firth_div(w, range, firth_real(w, x, UINT8_MAX)));
    parameter scale = {.values = op->outputs[1] = firth_end_map(w, &y, step)};
    y = firth_begin_map(w, FIRTH_UINT8, 0, x->extents);
    firth_node *below = firth_div(w, firth_at(w, low, y.at), firth_at(w, scale.values, y.at));
    firth_node *origin = quantise(w, firth_sub(w, nothing, below), nothing, FIRTH_UINT8);
    parameter zero = {.values = op->outputs[2] = firth_end_map(w, &y, origin)};
    op->outputs[0] = quantise_all(w, x, &scale, &zero, x->dtype, FIRTH_UINT8);
    return FIRTH_OK;
}

/* Where the inputs are in the operators that give int32, and in those that quantise again. */
enum { TO_SUMS, TO_QUANTA };
enum { LEFT_SCALE = 1, RIGHT_SCALE = 4, RESULT_SCALE = 6, RESULT_ZERO = 7, BIAS = 8 };

static const struct {
    int values, zero;
} factors[][2] = {[TO_SUMS] = {{0, 2}, {1, 3}}, [TO_QUANTA] = {{0, 2}, {3, 5}}};

static const firth_tensor *factor(const firth_operation *op, int side) {
    return op->inputs[factors[op->kind->variant][side].values];
}

/* A factor in int32, less its zero point. */
static firth_status centre_factor(firth_operation *op, int side, int axis, const firth_tensor **t) {
    const firth_tensor *x = factor(op, side);
    int zero_input = factors[op->kind->variant][side].zero;
    parameter zero = {0};
    FIRTH_TRY(check_dtype(op, factors[op->kind->variant][side].values, FIRTH_BYTES));
    FIRTH_TRY(check_dtype(op, zero_input, FIRTH_ONLY(x->dtype)));
    FIRTH_TRY(read_parameter(op, zero_input, x, axis, &zero));
    firth_map_writer y = firth_begin_map(op->w, FIRTH_INT32, x->rank, x->extents);
    *t = firth_end_map(op->w, &y, centred(op->w, x, &zero, y));
    return FIRTH_OK;
}

/* The scales of the factors may vary along these axes of the sums. */
static firth_status give_sums(firth_operation *op, const firth_tensor *sums, int left_axis,
                              int right_axis) {
    firth_writer *w = op->w;
    op->outputs[0] = sums;
    if (op->kind->variant == TO_SUMS) return FIRTH_OK;
    parameter left = {0}, right = {0}, scale = {0}, zero = {0};
    FIRTH_TRY(check_dtype(op, RESULT_ZERO, FIRTH_BYTES));
    FIRTH_TRY(read_parameter(op, LEFT_SCALE, sums, left_axis, &left));
    FIRTH_TRY(read_parameter(op, RIGHT_SCALE, sums, right_axis, &right));
    FIRTH_TRY(read_parameter(op, RESULT_SCALE, sums, WHOLE, &scale));
    FIRTH_TRY(read_parameter(op, RESULT_ZERO, sums, WHOLE, &zero));
    firth_dtype dtype = op->inputs[RESULT_ZERO]->dtype;
    firth_map_writer y = firth_begin_map(w, dtype, sums->rank, sums->extents);
    firth_node *rate = parameter_at(w, &left, y, FIRTH_F32);
    rate = firth_mul(w, rate, parameter_at(w, &right, y, FIRTH_F32));
    rate = firth_div(w, rate, parameter_at(w, &scale, y, FIRTH_F32));
    firth_node *ratio =
        firth_mul(w, firth_convert(w->pool, FIRTH_F32, firth_at(w, sums, y.at)), rate);
    op->outputs[0] =
        firth_end_map(w, &y, quantise(w, ratio, parameter_at(w, &zero, y, FIRTH_F32), dtype));
    return FIRTH_OK;
}

/* Parameters may vary with the left factor's rows and the right factor's columns. */
static firth_status lower_product(firth_operation *op) {
    const firth_tensor *a = factor(op, 0), *b = factor(op, 1), *sums = NULL;
    bool has_rows = a->rank > 1, has_columns = b->rank > 1;
    FIRTH_TRY(centre_factor(op, 0, has_rows ? a->rank - 2 : WHOLE, &a));
    FIRTH_TRY(centre_factor(op, 1, has_columns ? b->rank - 1 : WHOLE, &b));
    FIRTH_TRY(firth_multiply_matrices(op, a, b, &sums));
    if (op->kind->variant == TO_QUANTA && !(has_rows && has_columns)) {
        FIRTH_TRY(firth_check_operand_rank(op, LEFT_SCALE, 0, 1));
        FIRTH_TRY(firth_check_operand_rank(op, RIGHT_SCALE, 0, 1));
    }
    return give_sums(op, sums, has_rows ? sums->rank - 1 - has_columns : WHOLE,
                     has_columns ? sums->rank - 1 : WHOLE);
}

/* The weights' parameters may vary with the filter. */
static firth_status lower_convolution(firth_operation *op) {
    firth_convolution v = {.x = factor(op, 0),
                           .weights = factor(op, 1),
                           .bias = firth_operand(op, BIAS),
                           .dtype = FIRTH_INT32};
    FIRTH_TRY(check_dtype(op, BIAS, FIRTH_ONLY(FIRTH_INT32)));
    FIRTH_TRY(firth_read_convolution(op, &v));
    FIRTH_TRY(centre_factor(op, 0, WHOLE, &v.x));
    FIRTH_TRY(centre_factor(op, 1, 0, &v.weights));
    return give_sums(op, firth_convolve(op->w, &v), WHOLE, 1);
}

const firth_operator firth_quantise_operators[] = {
    {"ConvInteger", lower_convolution, 10, FIRTH_BYTES, "TAta", 1, TO_SUMS},
    {"DequantizeLinear", lower_dequantise, 10, QUANTA | FIRTH_ONLY(FIRTH_INT32), "TFt", 1, 0},
    {"DynamicQuantizeLinear", lower_dynamic, 11, FIRTH_ONLY(FIRTH_FLOAT32), "T", 3, 0},
    {"MatMulInteger", lower_product, 10, FIRTH_BYTES, "TAta", 1, TO_SUMS},
    {"QLinearConv", lower_convolution, 10, FIRTH_BYTES, "TFTAFAFAa", 1, TO_QUANTA},
    {"QLinearMatMul", lower_product, 10, FIRTH_BYTES, "TFTAFAFA", 1, TO_QUANTA},
    {"QuantizeLinear", lower_quantise, 10, FIRTH_FLOATS | FIRTH_ONLY(FIRTH_INT32), "TAa", 1, 0},
    {0},
};
