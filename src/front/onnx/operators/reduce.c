/* Reductions over axes, and the places of extremes. */
#include "front/onnx/nodes/operator.h"

#include <math.h>

typedef enum measure {
    SUM,
    MEAN,
    PRODUCT,
    L1,
    L2,
    SQUARES,
    LOG_SUM,
    LOG_SUM_EXP,
    MIN,
    MAX
} measure;

typedef struct request {
    const firth_tensor *x;
    measure measure;
    firth_axes axes;
    bool keeps_rank;
} request;

static firth_node *term_of(firth_writer *w, measure m, firth_node *x) {
    if (m == L1) return firth_magnitude_of(w, x);
    return m == L2 || m == SQUARES ? firth_mul(w, x, x) : x;
}

static firth_node *finish(firth_writer *w, const request *q, firth_node *total) {
    if (q->measure == L2) return firth_math_of(w, FIRTH_MATH_SQRT, total);
    if (q->measure == LOG_SUM) return firth_math_of(w, FIRTH_MATH_LOG, total);
    if (q->measure != MEAN) return total;
    firth_node *count = firth_count_terms(w, q->x, q->axes);
    return firth_div(w, total, firth_convert(w->pool, total->type, count));
}

static const firth_tensor *reduce_totals(firth_writer *w, const request *q) {
    bool multiplies = q->measure == PRODUCT;
    firth_reduction r = firth_begin_reduction(w, q->x, q->axes, q->x->dtype, q->keeps_rank);
    firth_node *total = firth_let(w, firth_real(w, q->x, multiplies ? 1 : 0));
    firth_begin_terms(w, &r);
    firth_accumulate(w, multiplies ? FIRTH_PRODUCT : FIRTH_SUM, total,
                     term_of(w, q->measure, firth_at(w, q->x, r.at)));
    firth_end_terms(w, &r);
    return firth_end_map(w, &r.map, finish(w, q, total));
}

/* The combiners pass over a NaN, so a sum beside them collects it. */
static const firth_tensor *reduce_extremes(firth_writer *w, const request *q) {
    firth_type type = firth_working_type(q->x->dtype);
    firth_combiner combiner = q->measure == MAX ? FIRTH_GREATEST : FIRTH_LEAST;
    firth_reduction r = firth_begin_reduction(w, q->x, q->axes, q->x->dtype, q->keeps_rank);
    firth_node *zero = firth_real(w, q->x, 0);
    firth_node *best = firth_let(w, firth_empty_total(w, q->x, combiner));
    firth_node *nans = firth_is_floating(type) ? firth_let(w, zero) : NULL;
    firth_begin_terms(w, &r);
    firth_node *x = firth_at(w, q->x, r.at);
    firth_accumulate(w, combiner, best, x);
    if (nans)
        firth_accumulate(w, FIRTH_SUM, nans,
                         firth_select(w->pool, firth_not_a_number(w, x), x, zero));
    firth_end_terms(w, &r);
    return firth_end_map(
        w, &r.map, nans ? firth_select(w->pool, firth_not_a_number(w, nans), nans, best) : best);
}

/* Terms are shifted by the greatest, so that none overflows, unless that is infinite. */
static const firth_tensor *reduce_exponentials(firth_writer *w, const request *q) {
    const firth_tensor *x = q->x, *peaks = firth_reduce(w, x, q->axes, FIRTH_GREATEST);
    peaks->array->is_passive = true;
    firth_reduction r = firth_begin_reduction(w, x, q->axes, x->dtype, q->keeps_rank);
    firth_node *peak = firth_at_reduced(w, peaks, q->axes, r.at);
    firth_node *is_finite = firth_below(w, firth_magnitude_of(w, peak), firth_real(w, x, INFINITY));
    firth_node *shift = firth_let(w, firth_select(w->pool, is_finite, peak, firth_real(w, x, 0)));
    firth_node *sum = firth_begin_sum(w, &r);
    firth_node *exponent = firth_sub(w, firth_at(w, x, r.at), shift);
    firth_end_sum(w, &r, sum, firth_math_of(w, FIRTH_MATH_EXP, exponent));
    return firth_end_map(w, &r.map, firth_add(w, firth_math_of(w, FIRTH_MATH_LOG, sum), shift));
}

static firth_dtype dtype_to_reduce_in(firth_dtype dtype, measure m) {
    if (dtype == FIRTH_BOOLEAN) return FIRTH_UINT8;
    firth_type type = firth_working_type(dtype);
    if (firth_is_floating(type)) return dtype;
    if (m == L2 || m == LOG_SUM || m == LOG_SUM_EXP) return FIRTH_FLOAT64;
    return m == MEAN && firth_type_size(type) < 8 ? FIRTH_INT64 : dtype;
}

static const firth_tensor *reduce(firth_writer *w, request q) {
    firth_dtype dtype = q.x->dtype;
    q.x = firth_as_dtype(w, q.x, dtype_to_reduce_in(dtype, q.measure));
    if (q.measure == MIN || q.measure == MAX)
        return firth_as_dtype(w, reduce_extremes(w, &q), dtype);
    return firth_as_dtype(
        w, q.measure == LOG_SUM_EXP ? reduce_exponentials(w, &q) : reduce_totals(w, &q), dtype);
}

static firth_status read_axes(firth_operation *op, int rank, firth_axes *axes) {
    bool is_input = op->opset >= (op->kind->variant == SUM ? 13 : 18);
    firth_integers list = {0};
    if (is_input && firth_has_attribute(op, "axes"))
        return firth_reject(op, "in opset %d the axes are an input, not an attribute", op->opset);
    if (!is_input && firth_operand(op, 1))
        return firth_reject(op, "in opset %d the axes are an attribute, not an input", op->opset);
    if (is_input)
        FIRTH_TRY(firth_operand_integers(op, 1, &list));
    else
        list = firth_integers_attribute(op, "axes");
    FIRTH_TRY(firth_resolve_axis_set(op, list, rank, axes));
    bool empty_is_none = is_input && firth_integer_attribute(op, "noop_with_empty_axes", 0);
    if (!list.count && !empty_is_none) *axes = firth_axes_from(0, rank);
    return FIRTH_OK;
}

static firth_status lower_reduce(firth_operation *op) {
    request q = {op->inputs[0], op->kind->variant, 0, firth_integer_attribute(op, "keepdims", 1)};
    FIRTH_TRY(read_axes(op, q.x->rank, &q.axes));
    op->outputs[0] = reduce(op->w, q);
    return FIRTH_OK;
}

/* Does `x` displace `best`? A NaN beats every number, as in NumPy. */
static firth_node *displaces(firth_writer *w, firth_node *x, firth_node *best, bool seeks_max,
                             bool takes_last) {
    firth_node *wins = firth_binary(w->pool, takes_last ? FIRTH_LE : FIRTH_LT, seeks_max ? best : x,
                                    seeks_max ? x : best);
    if (!firth_is_floating(x->type)) return wins;
    firth_node *is_open = takes_last ? firth_truth(w->code, true) : firth_equal(w, best, best);
    return firth_either(w->code, wins, firth_both(w->code, firth_not_a_number(w, x), is_open));
}

static const firth_tensor *find_extremes(firth_writer *w, const request *q, int axis,
                                         bool takes_last) {
    bool seeks_max = q->measure == MAX;
    firth_reduction r = firth_begin_reduction(w, q->x, q->axes, FIRTH_INT64, q->keeps_rank);
    firth_node *best =
        firth_let(w, firth_empty_total(w, q->x, seeks_max ? FIRTH_GREATEST : FIRTH_LEAST));
    firth_node *place = firth_let(w, firth_index(w->code, 0));
    firth_begin_terms(w, &r);
    firth_node *x = firth_at(w, q->x, r.at);
    firth_begin_when(w, displaces(w, x, best, seeks_max, takes_last));
    firth_set(w, best, x);
    firth_set(w, place, r.at[axis]);
    firth_end(w);
    firth_end_terms(w, &r);
    return firth_end_map(w, &r.map, place);
}

static firth_status lower_place(firth_operation *op) {
    firth_writer *w = op->w;
    const firth_tensor *x = op->inputs[0];
    int axis = 0;
    FIRTH_TRY(firth_resolve_axis(op, firth_integer_attribute(op, "axis", 0), x->rank, &axis));
    request q = {x, op->kind->variant, 1U << axis, firth_integer_attribute(op, "keepdims", 1)};
    firth_node *zero = firth_index(w->code, 0), *rows = firth_count_terms(w, x, ~q.axes);
    FIRTH_TRY(firth_check(w,
                          firth_either(w->code, firth_less(w->code, zero, x->extents[axis]),
                                       firth_at_most(w->code, rows, zero)),
                          "axis %d is empty, so it has no extreme", axis));
    op->outputs[0] =
        find_extremes(w, &q, axis, firth_integer_attribute(op, "select_last_index", 0));
    return FIRTH_OK;
}

static firth_status lower_hardmax(firth_operation *op) {
    firth_writer *w = op->w;
    const firth_tensor *x = op->inputs[0];
    int axis = 0;
    int64_t given = firth_integer_attribute(op, "axis", op->opset < 13 ? 1 : -1);
    FIRTH_TRY(firth_resolve_axis(op, given, x->rank, &axis));
    request q = {x, MAX, 1U << axis, false};
    if (op->opset < 13) {
        firth_extents rows = {0};
        for (; rows.rank < axis; rows.rank++)
            rows.of[rows.rank] = x->extents[rows.rank];
        rows.of[rows.rank++] = firth_count_terms(w, x, firth_axes_from(axis, x->rank));
        q.x = firth_reshape(w, x, rows.rank, rows.of);
    }
    const firth_tensor *places = find_extremes(w, &q, axis, false);
    firth_map_writer y = firth_begin_map(w, x->dtype, q.x->rank, q.x->extents);
    firth_node *is_peak = firth_equal(w, y.at[axis], firth_at_reduced(w, places, q.axes, y.at));
    const firth_tensor *marks = firth_end_map(
        w, &y, firth_select(w->pool, is_peak, firth_real(w, x, 1), firth_real(w, x, 0)));
    op->outputs[0] = marks->rank == x->rank ? marks : firth_reshape(w, marks, x->rank, x->extents);
    return FIRTH_OK;
}

const firth_operator firth_reduce_operators[] = {
    {"ArgMax", lower_place, 1, FIRTH_NUMBERS, "T", 1, MAX},
    {"ArgMin", lower_place, 1, FIRTH_NUMBERS, "T", 1, MIN},
    {"Hardmax", lower_hardmax, 1, FIRTH_FLOATS, "T", 1, 0},
    {"ReduceL1", lower_reduce, 1, FIRTH_NUMBERS, "Ti", 1, L1},
    {"ReduceL2", lower_reduce, 1, FIRTH_NUMBERS, "Ti", 1, L2},
    {"ReduceLogSum", lower_reduce, 1, FIRTH_NUMBERS, "Ti", 1, LOG_SUM},
    {"ReduceLogSumExp", lower_reduce, 1, FIRTH_NUMBERS, "Ti", 1, LOG_SUM_EXP},
    {"ReduceMax", lower_reduce, 1, FIRTH_ANY_TYPE, "Ti", 1, MAX},
    {"ReduceMean", lower_reduce, 1, FIRTH_NUMBERS, "Ti", 1, MEAN},
    {"ReduceMin", lower_reduce, 1, FIRTH_ANY_TYPE, "Ti", 1, MIN},
    {"ReduceProd", lower_reduce, 1, FIRTH_NUMBERS, "Ti", 1, PRODUCT},
    {"ReduceSum", lower_reduce, 1, FIRTH_NUMBERS, "Ti", 1, SUM},
    {"ReduceSumSquare", lower_reduce, 1, FIRTH_NUMBERS, "Ti", 1, SQUARES},
    {0},
};
