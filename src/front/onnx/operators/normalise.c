/* Softmax, and the operators that rescale a tensor by its own statistics. */
#include "front/onnx/training.h"

#include <inttypes.h>

enum { PLAIN, LOGARITHMIC };

static firth_status lower_softmax(firth_operation *op) {
    const firth_tensor *x = op->inputs[0];
    bool flattens = op->opset < 13;
    int axis = 0;
    int64_t given = firth_integer_attribute(op, "axis", flattens ? 1 : -1);
    FIRTH_TRY(firth_resolve_axis(op, given, x->rank, &axis));
    firth_axes axes = flattens ? firth_axes_from(axis, x->rank) : 1U << axis;
    op->outputs[0] = (op->kind->variant == LOGARITHMIC ? firth_log_softmax
                                                       : firth_softmax)(op->w, x, axes, x->dtype);
    return FIRTH_OK;
}

/* Of x over some axes. The tensors lack those axes. */
typedef struct statistics {
    const firth_tensor *x;
    firth_axes axes;
    const firth_tensor *mean;     /* or NULL, for 0 */
    const firth_tensor *variance; /* around the mean */
    const firth_tensor *factor;   /* 1 / sqrt(variance + epsilon) */
} statistics;

static firth_node *centred(firth_writer *w, const statistics *s, firth_node *const *at) {
    firth_node *x = firth_at(w, s->x, at);
    return s->mean ? firth_sub(w, x, firth_at_reduced(w, s->mean, s->axes, at)) : x;
}

static firth_node *standardised(firth_writer *w, const statistics *s, firth_node *const *at) {
    return firth_mul(w, centred(w, s, at), firth_at_reduced(w, s->factor, s->axes, at));
}

static const firth_tensor *sum_of_powers(firth_writer *w, const statistics *s, int power,
                                         firth_node *count) {
    firth_reduction r = firth_begin_reduction(w, s->x, s->axes, firth_inner_dtype(s->x), false);
    firth_node *sum = firth_begin_sum(w, &r), *term = centred(w, s, r.at);
    firth_end_sum(w, &r, sum, power == 2 ? firth_mul(w, term, term) : term);
    return firth_end_map(w, &r.map, firth_div(w, sum, firth_convert(w->pool, sum->type, count)));
}

static const firth_tensor *moment(firth_writer *w, const statistics *s, int power) {
    return sum_of_powers(w, s, power, firth_count_terms(w, s->x, s->axes));
}

static const firth_tensor *inverse_deviation(firth_operation *op, const firth_tensor *variance) {
    firth_writer *w = op->w;
    firth_node *epsilon = firth_real(w, variance, firth_real_attribute(op, "epsilon", 1e-5F));
    firth_map_writer y = firth_begin_map(w, variance->dtype, variance->rank, variance->extents);
    firth_node *square = firth_add(w, firth_at(w, variance, y.at), epsilon);
    return firth_end_map(
        w, &y, firth_div(w, firth_real(w, variance, 1), firth_math_of(w, FIRTH_MATH_SQRT, square)));
}

static statistics measure(firth_operation *op, const firth_tensor *x, firth_axes axes,
                          bool centres) {
    statistics s = {.x = x, .axes = axes};
    if (centres) s.mean = moment(op->w, &s, 1);
    s.variance = moment(op->w, &s, 2);
    s.factor = inverse_deviation(op, s.variance);
    return s;
}

/* Statistics are never less precise than the input's working type. */
static const firth_tensor *stashed(firth_operation *op, const firth_tensor *x) {
    bool is_double = firth_integer_attribute(op, "stash_type", FIRTH_FLOAT32) == FIRTH_FLOAT64;
    return is_double ? firth_as_dtype(op->w, x, FIRTH_FLOAT64) : x;
}

/* The result of a normalisation, with a scale and a bias that stretch to x. */
static const firth_tensor *rescale(firth_writer *w, const statistics *s, const firth_tensor *scale,
                                   const firth_tensor *bias) {
    int rank = s->x->rank;
    firth_map_writer y = firth_begin_map(w, scale->dtype, rank, s->x->extents);
    firth_node *value =
        firth_convert(w->pool, firth_working_type(scale->dtype), standardised(w, s, y.at));
    value = firth_mul(w, value, firth_at_stretched(w, scale, rank, y.at));
    if (bias) value = firth_add(w, value, firth_at_stretched(w, bias, rank, y.at));
    return firth_end_map(w, &y, value);
}

/* `t` with the given leading extents, and then ones. */
static const firth_tensor *with_trailing_ones(firth_writer *w, const firth_tensor *t, int count,
                                              firth_node *const *extents, int rank) {
    firth_node *all[FIRTH_MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++)
        all[axis] = axis < count ? extents[axis] : firth_index(w->code, 1);
    return firth_reshape(w, t, rank, all);
}

static firth_status give_layer_statistics(firth_operation *op, const statistics *s) {
    int64_t dtype = firth_integer_attribute(op, "stash_type", FIRTH_FLOAT32);
    const firth_tensor *results[] = {s->mean, s->factor};
    for (int i = 0; i < FIRTH_COUNT(results); i++) {
        if (!firth_is_wanted(op, 1 + i)) continue;
        if (dtype < 0 || dtype > FIRTH_BFLOAT16 || !(FIRTH_FLOATS & FIRTH_ONLY(dtype)))
            return firth_reject(op, "stash_type %" PRId64 " is not a floating type", dtype);
        const firth_tensor *t = firth_as_dtype(op->w, results[i], (firth_dtype)dtype);
        op->outputs[1 + i] = with_trailing_ones(op->w, t, t->rank, t->extents, s->x->rank);
    }
    return FIRTH_OK;
}

enum { AROUND_ZERO, AROUND_MEAN };

static firth_status lower_layer(firth_operation *op) {
    const firth_tensor *x = op->inputs[0], *scale = op->inputs[1], *bias = firth_operand(op, 2);
    bool centres = op->kind->variant == AROUND_MEAN;
    int axis = 0;
    FIRTH_TRY(firth_resolve_axis(op, firth_integer_attribute(op, "axis", -1), x->rank, &axis));
    FIRTH_TRY(firth_check_stretches(op->w, scale, x->rank, x->extents));
    if (bias) FIRTH_TRY(firth_check_stretches(op->w, bias, x->rank, x->extents));
    statistics s = measure(op, stashed(op, x), firth_axes_from(axis, x->rank), centres);
    op->outputs[0] = rescale(op->w, &s, scale, bias);
    return centres ? give_layer_statistics(op, &s) : FIRTH_OK;
}

/* Normalises over the axes after the second. Scale and bias span `count` axes from the second. */
static const firth_tensor *normalise_planes(firth_operation *op, const firth_tensor *x, int count) {
    firth_writer *w = op->w;
    const firth_tensor *scale =
        with_trailing_ones(w, op->inputs[1], count, x->extents + 1, x->rank - 1);
    const firth_tensor *bias =
        with_trailing_ones(w, op->inputs[2], count, x->extents + 1, x->rank - 1);
    statistics s = measure(op, x, firth_axes_from(2, x->rank), true);
    return rescale(w, &s, scale, bias);
}

static firth_status check_scale_and_bias(firth_operation *op, int rank,
                                         firth_node *const *extents) {
    FIRTH_TRY(firth_check_operand_shape(op, 1, "the scale", rank, extents));
    return firth_check_operand_shape(op, 2, "the bias", rank, extents);
}

static firth_status lower_instance(firth_operation *op) {
    FIRTH_TRY(firth_check_operand_rank(op, 0, 2, FIRTH_MAX_RANK));
    FIRTH_TRY(check_scale_and_bias(op, 1, op->inputs[0]->extents + 1));
    op->outputs[0] = normalise_planes(op, op->inputs[0], 1);
    return FIRTH_OK;
}

static firth_status lower_group(firth_operation *op) {
    firth_writer *w = op->w;
    const firth_tensor *x = op->inputs[0];
    FIRTH_TRY(firth_check_operand_rank(op, 0, 2, FIRTH_MAX_RANK - 1));
    firth_node *groups = firth_index(w->code, firth_integer_attribute(op, "num_groups", 0));
    firth_node *extents[FIRTH_MAX_RANK] = {x->extents[0], groups};
    FIRTH_TRY(firth_divide_evenly(w, x->extents[1], groups, "the channels", &extents[2]));
    for (int axis = 2; axis < x->rank; axis++)
        extents[axis + 1] = x->extents[axis];
    bool is_per_group = op->opset < 21;
    FIRTH_TRY(check_scale_and_bias(op, 1, is_per_group ? &groups : x->extents + 1));
    const firth_tensor *grouped = firth_reshape(w, stashed(op, x), x->rank + 1, extents);
    const firth_tensor *y = normalise_planes(op, grouped, is_per_group ? 1 : 2);
    op->outputs[0] = firth_reshape(w, y, x->rank, x->extents);
    return FIRTH_OK;
}

/* x * factor + shift, whose maps need no x unless the statistics do. */
static const firth_tensor *normalise_batch(firth_operation *op, const statistics *s) {
    firth_writer *w = op->w;
    const firth_tensor *x = s->x, *mean = s->mean;
    const firth_tensor *scale = firth_as_dtype(w, op->inputs[1], mean->dtype);
    const firth_tensor *bias = firth_as_dtype(w, op->inputs[2], mean->dtype);
    firth_map_writer y = firth_begin_map(w, mean->dtype, mean->rank, mean->extents);
    const firth_tensor *factor =
        firth_end_map(w, &y, firth_mul(w, firth_at(w, scale, y.at), firth_at(w, s->factor, y.at)));
    y = firth_begin_map(w, mean->dtype, mean->rank, mean->extents);
    firth_node *offset = firth_mul(w, firth_at(w, mean, y.at), firth_at(w, factor, y.at));
    const firth_tensor *shift = firth_end_map(w, &y, firth_sub(w, firth_at(w, bias, y.at), offset));
    y = firth_begin_map(w, x->dtype, x->rank, x->extents);
    firth_node *scaled =
        firth_mul(w, firth_at(w, x, y.at), firth_at_reduced(w, factor, s->axes, y.at));
    return firth_end_map(w, &y, firth_add(w, scaled, firth_at_reduced(w, shift, s->axes, y.at)));
}

static const firth_tensor *running_average(firth_writer *w, const firth_tensor *old,
                                           const firth_tensor *current, double momentum) {
    firth_map_writer y = firth_begin_map(w, old->dtype, old->rank, old->extents);
    firth_node *kept = firth_mul(w, firth_at(w, old, y.at), firth_real(w, old, momentum));
    firth_node *fresh = firth_convert(w->pool, kept->type, firth_at(w, current, y.at));
    return firth_end_map(w, &y,
                         firth_add(w, kept, firth_mul(w, fresh, firth_real(w, old, 1 - momentum))));
}

static statistics train_batch(firth_operation *op, firth_axes axes) {
    const firth_tensor *x = op->inputs[0];
    statistics s = measure(op, x, axes, true);
    double momentum = firth_real_attribute(op, "momentum", 0.9F);
    op->outputs[1] = running_average(op->w, op->inputs[3], s.mean, momentum);
    op->outputs[2] = running_average(op->w, op->inputs[4], s.variance, momentum);
    if (op->opset < 14) {
        op->outputs[3] = firth_as_dtype(op->w, s.mean, x->dtype);
        op->outputs[4] = firth_as_dtype(op->w, s.factor, x->dtype);
    }
    return s;
}

/* As in PyTorch, the running variance is that of the population that the batch is a sample of. */
static statistics learn_statistics(firth_operation *op, firth_axes axes) {
    firth_writer *w = op->w;
    statistics s = {.x = op->inputs[0], .axes = axes};
    firth_node *count = firth_count_of_all(op, firth_count_terms(w, s.x, axes));
    s.mean = firth_sum_of_all(op, sum_of_powers(w, &s, 1, count));
    s.variance = firth_sum_of_all(op, sum_of_powers(w, &s, 2, count));
    s.factor = inverse_deviation(op, s.variance);

    firth_map_writer y = firth_begin_map(w, s.mean->dtype, s.mean->rank, s.mean->extents);
    firth_node *variance = firth_at(w, s.variance, y.at),
               *freedom = firth_greatest(w->code, firth_offset(w->code, count, -1),
                                         firth_index(w->code, 1));
    firth_node *gain = firth_div(w, firth_convert(w->pool, variance->type, count),
                                 firth_convert(w->pool, variance->type, freedom));
    const firth_tensor *current[] = {s.mean, firth_end_map(w, &y, firth_mul(w, variance, gain))};
    double momentum = firth_real_attribute(op, "momentum", 0.9F);
    for (int i = 0; i < FIRTH_COUNT(current); i++) {
        const firth_tensor *old = firth_latest_of(op, op->inputs[3 + i]);
        firth_renew(op, op->inputs[3 + i],
                    running_average(w, firth_as_dtype(w, old, firth_inner_dtype(old)), current[i],
                                    momentum));
    }
    return s;
}

static statistics given_statistics(firth_operation *op, firth_axes axes) {
    statistics s = {.x = op->inputs[0], .axes = axes};
    s.mean = firth_as_dtype(op->w, op->inputs[3], firth_inner_dtype(s.x));
    s.variance = firth_as_dtype(op->w, op->inputs[4], firth_inner_dtype(s.x));
    s.factor = inverse_deviation(op, s.variance);
    return s;
}

/* Before opset 14, a node trains if it asks for statistics. */
static firth_status read_training_mode(firth_operation *op, bool *trains) {
    int last = 0;
    for (int i = 1; i < op->output_count; i++)
        if (firth_is_wanted(op, i)) last = i;
    *trains = op->opset < 14 ? last > 0 : firth_integer_attribute(op, "training_mode", 0) != 0;
    if (op->opset >= 14 && last > (*trains ? 2 : 0))
        return firth_reject(op, "there is no output %d in this mode", last);
    return FIRTH_OK;
}

static firth_status lower_batch(firth_operation *op) {
    firth_writer *w = op->w;
    const firth_tensor *x = op->inputs[0];
    bool trains = false;
    FIRTH_TRY(firth_check_operand_rank(op, 0, 1, FIRTH_MAX_RANK));
    FIRTH_TRY(read_training_mode(op, &trains));
    if (x->rank == 1) op->inputs[0] = with_trailing_ones(w, x, 1, x->extents, 2);
    int rank = op->inputs[0]->rank;
    bool is_spatial = op->opset >= 9 || firth_integer_attribute(op, "spatial", 1);
    int kept = is_spatial ? 1 : rank - 1;
    firth_node *const *extents = op->inputs[0]->extents + 1;
    FIRTH_TRY(check_scale_and_bias(op, kept, extents));
    FIRTH_TRY(firth_check_operand_shape(op, 3, "the mean", kept, extents));
    FIRTH_TRY(firth_check_operand_shape(op, 4, "the variance", kept, extents));
    firth_axes axes = 1 | firth_axes_from(1 + kept, rank);
    statistics s = trains                        ? train_batch(op, axes)
                   : firth_learns_statistics(op) ? learn_statistics(op, axes)
                                                 : given_statistics(op, axes);
    const firth_tensor *y = normalise_batch(op, &s);
    op->outputs[0] = x->rank == 1 ? firth_reshape(w, y, 1, x->extents) : y;
    return FIRTH_OK;
}

static firth_status lower_mean_variance(firth_operation *op) {
    firth_writer *w = op->w;
    statistics s = {.x = op->inputs[0]};
    firth_integers list = {(int64_t[]){0, 2, 3}, 3, 3};
    if (firth_has_attribute(op, "axes")) list = firth_integers_attribute(op, "axes");
    FIRTH_TRY(firth_resolve_axis_set(op, list, s.x->rank, &s.axes));
    if (!list.count) s.axes = firth_axes_from(0, s.x->rank);
    s.mean = moment(w, &s, 1);
    s.variance = moment(w, &s, 2);
    firth_map_writer y = firth_begin_map(w, s.mean->dtype, s.mean->rank, s.mean->extents);
    firth_node *deviation = firth_math_of(w, FIRTH_MATH_SQRT, firth_at(w, s.variance, y.at));
    s.factor = firth_end_map(
        w, &y,
        firth_div(w, firth_real(w, s.x, 1),
                  firth_add(w, deviation,
                            firth_real(w, s.x, firth_real_attribute(op, "epsilon", 1e-9)))));
    y = firth_begin_map(w, s.x->dtype, s.x->rank, s.x->extents);
    op->outputs[0] = firth_end_map(w, &y, standardised(w, &s, y.at));
    return FIRTH_OK;
}

static const firth_tensor *norms_of(firth_writer *w, const firth_tensor *x, firth_axes axes,
                                    bool is_euclidean) {
    firth_reduction r = firth_begin_reduction(w, x, axes, firth_inner_dtype(x), false);
    firth_node *sum = firth_begin_sum(w, &r), *term = firth_at(w, x, r.at);
    firth_end_sum(w, &r, sum,
                  is_euclidean ? firth_mul(w, term, term)
                               : firth_math_of(w, FIRTH_MATH_FABS, term));
    return firth_end_map(w, &r.map, is_euclidean ? firth_math_of(w, FIRTH_MATH_SQRT, sum) : sum);
}

static firth_status lower_lp(firth_operation *op) {
    firth_writer *w = op->w;
    const firth_tensor *x = op->inputs[0];
    int axis = 0;
    int64_t p = firth_integer_attribute(op, "p", 2);
    if (p != 1 && p != 2) return firth_reject(op, "p must be 1 or 2, not %" PRId64, p);
    FIRTH_TRY(firth_resolve_axis(op, firth_integer_attribute(op, "axis", -1), x->rank, &axis));
    const firth_tensor *norms = norms_of(w, x, 1U << axis, p == 2);
    firth_map_writer y = firth_begin_map(w, x->dtype, x->rank, x->extents);
    firth_node *norm = firth_at_reduced(w, norms, 1U << axis, y.at), *zero = firth_real(w, x, 0);
    op->outputs[0] = firth_end_map(w, &y,
                                   firth_select(w->pool, firth_equal(w, norm, zero), zero,
                                                firth_div(w, firth_at(w, x, y.at), norm)));
    return FIRTH_OK;
}

const firth_operator firth_normalise_operators[] = {
    {"BatchNormalization", lower_batch, 1, FIRTH_FLOATS, "TFFFF", 5, 0},
    {"GroupNormalization", lower_group, 18, FIRTH_FLOATS, "TTT", 1, 0},
    {"InstanceNormalization", lower_instance, 1, FIRTH_FLOATS, "TTT", 1, 0},
    {"LayerNormalization", lower_layer, 17, FIRTH_FLOATS, "TTt", 3, AROUND_MEAN},
    {"LogSoftmax", lower_softmax, 1, FIRTH_FLOATS, "T", 1, LOGARITHMIC},
    {"LpNormalization", lower_lp, 1, FIRTH_FLOATS, "T", 1, 0},
    {"MeanVarianceNormalization", lower_mean_variance, 9, FIRTH_FLOATS, "T", 1, 0},
    {"RMSNormalization", lower_layer, 23, FIRTH_FLOATS, "TF", 1, AROUND_ZERO},
    {"Softmax", lower_softmax, 1, FIRTH_FLOATS, "T", 1, PLAIN},
    {0},
};
