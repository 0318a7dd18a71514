/* Activations. Each keeps a NaN, and overflows nowhere that its result does not. */
#include "front/onnx/nodes/elementwise.h"
#include "front/onnx/training.h"

#include <math.h>

static firth_node *parameter(firth_operation *op, const firth_node *x, const char *name,
                             float otherwise) {
    return firth_like(op->w, x, firth_real_attribute(op, name, otherwise));
}

static firth_node *scaled(firth_writer *w, firth_node *x, double factor) {
    return firth_mul(w, x, firth_like(w, x, factor));
}

static firth_node *plus_one(firth_writer *w, firth_node *x) {
    return firth_add(w, x, firth_like(w, x, 1));
}

static firth_node *relu(firth_operation *op, firth_node *const *x) {
    return firth_where_negative(op->w, x[0], firth_like(op->w, x[0], 0));
}

static firth_node *leaky_relu(firth_operation *op, firth_node *const *x) {
    return firth_where_negative(op->w, x[0],
                                firth_mul(op->w, x[0], parameter(op, x[0], "alpha", 0.01F)));
}

static firth_node *thresholded_relu(firth_operation *op, firth_node *const *x) {
    firth_writer *w = op->w;
    firth_node *passes = firth_below(w, parameter(op, x[0], "alpha", 1), x[0]);
    return firth_select(w->pool, passes, x[0], firth_like(w, x[0], 0));
}

static firth_node *exponential_unit(firth_writer *w, firth_node *x, firth_node *alpha,
                                    firth_node *exponent) {
    return firth_where_negative(w, x,
                                firth_mul(w, alpha, firth_math_of(w, FIRTH_MATH_EXPM1, exponent)));
}

static firth_node *elu(firth_operation *op, firth_node *const *x) {
    return exponential_unit(op->w, x[0], parameter(op, x[0], "alpha", 1), x[0]);
}

static firth_node *celu(firth_operation *op, firth_node *const *x) {
    firth_node *alpha = parameter(op, x[0], "alpha", 1);
    return exponential_unit(op->w, x[0], alpha, firth_div(op->w, x[0], alpha));
}

static firth_node *selu(firth_operation *op, firth_node *const *x) {
    firth_node *alpha = parameter(op, x[0], "alpha", 1.67326319F);
    firth_node *gamma = parameter(op, x[0], "gamma", 1.05070102F);
    return firth_mul(op->w, exponential_unit(op->w, x[0], alpha, x[0]), gamma);
}

static firth_node *sigmoid(firth_operation *op, firth_node *const *x) {
    return firth_logistic(op->w, firth_like(op->w, x[0], 1), x[0]);
}

static firth_node *swish(firth_operation *op, firth_node *const *x) {
    return firth_logistic(op->w, x[0], firth_mul(op->w, x[0], parameter(op, x[0], "alpha", 1)));
}

static firth_node *hard_sigmoid(firth_operation *op, firth_node *const *x) {
    firth_node *sloped = firth_mul(op->w, x[0], parameter(op, x[0], "alpha", 0.2F));
    return firth_saturated(op->w, firth_add(op->w, sloped, parameter(op, x[0], "beta", 0.5F)));
}

static firth_node *hard_swish(firth_operation *op, firth_node *const *x) {
    firth_writer *w = op->w;
    firth_node *shifted = firth_add(w, x[0], firth_like(w, x[0], 3));
    return firth_mul(w, x[0], firth_saturated(w, scaled(w, shifted, 1.0 / 6)));
}

static firth_node *softplus(firth_operation *op, firth_node *const *x) {
    return firth_softplus(op->w, x[0]);
}

static firth_node *mish(firth_operation *op, firth_node *const *x) {
    return firth_mul(op->w, x[0], firth_math_of(op->w, FIRTH_MATH_TANH, softplus(op, x)));
}

static firth_node *softsign(firth_operation *op, firth_node *const *x) {
    return firth_div(op->w, x[0], plus_one(op->w, firth_math_of(op->w, FIRTH_MATH_FABS, x[0])));
}

static firth_node *gelu(firth_operation *op, firth_node *const *x) {
    firth_writer *w = op->w;
    firth_node *gate = plus_one(w, firth_math_of(w, FIRTH_MATH_ERF, scaled(w, x[0], M_SQRT1_2)));
    return firth_mul(w, scaled(w, x[0], 0.5), gate);
}

/* (1 + tanh(u)) / 2 is the logistic function of 2u. */
static firth_node *approximate_gelu(firth_operation *op, firth_node *const *x) {
    firth_writer *w = op->w;
    firth_node *bend = plus_one(w, scaled(w, firth_mul(w, x[0], x[0]), 0.044715));
    return firth_logistic(w, x[0], firth_mul(w, scaled(w, x[0], M_2_SQRTPI * M_SQRT2), bend));
}

static firth_node *shrink(firth_operation *op, firth_node *const *x) {
    firth_writer *w = op->w;
    bool is_floating = firth_is_floating(x[0]->type);
    firth_node *real = is_floating ? x[0] : firth_convert(w->pool, FIRTH_F64, x[0]);
    firth_node *bias = parameter(op, real, "bias", 0), *limit = parameter(op, real, "lambd", 0.5F);
    firth_node *lowered = firth_sub(w, real, bias), *raised = firth_add(w, real, bias);
    firth_node *is_high = firth_below(w, limit, real);
    firth_node *y = firth_select(w->pool, is_high, lowered, firth_like(w, real, 0));
    y = firth_select(w->pool, firth_below(w, real, firth_negated(w, limit)), raised, y);
    return is_floating ? y : firth_cast(w, op->inputs[0]->dtype, y);
}

FIRTH_ELEMENTWISE(lower_relu, relu)
FIRTH_ELEMENTWISE(lower_leaky_relu, leaky_relu)
FIRTH_ELEMENTWISE(lower_thresholded_relu, thresholded_relu)
FIRTH_ELEMENTWISE(lower_elu, elu)
FIRTH_ELEMENTWISE(lower_celu, celu)
FIRTH_ELEMENTWISE(lower_selu, selu)
FIRTH_ELEMENTWISE(lower_sigmoid, sigmoid)
FIRTH_ELEMENTWISE(lower_swish, swish)
FIRTH_ELEMENTWISE(lower_hard_sigmoid, hard_sigmoid)
FIRTH_ELEMENTWISE(lower_hard_swish, hard_swish)
FIRTH_ELEMENTWISE(lower_softplus, softplus)
FIRTH_ELEMENTWISE(lower_mish, mish)
FIRTH_ELEMENTWISE(lower_softsign, softsign)
FIRTH_ELEMENTWISE(lower_shrink, shrink)

static firth_status lower_gelu(firth_operation *op) {
    int approximates = 0;
    FIRTH_TRY(firth_choice_attribute(op, "approximate", "none tanh", &approximates));
    return firth_map_elements(op, op->inputs[0]->dtype, approximates ? approximate_gelu : gelu);
}

/* An activation of the first input, times the second. */
static firth_status gate(firth_operation *op, firth_status (*activate)(firth_operation *op)) {
    firth_writer *w = op->w;
    const firth_tensor *x = op->inputs[0];
    FIRTH_TRY(firth_check_operand_shape(op, 1, "the gated input", x->rank, x->extents));
    FIRTH_TRY(activate(op));
    firth_map_writer y = firth_begin_map(w, x->dtype, x->rank, x->extents);
    firth_node *opening = firth_at(w, op->outputs[0], y.at);
    op->outputs[0] = firth_end_map(w, &y, firth_mul(w, opening, firth_at(w, op->inputs[1], y.at)));
    return FIRTH_OK;
}

static firth_status lower_gated_gelu(firth_operation *op) {
    return gate(op, lower_gelu);
}

static firth_status lower_gated_swish(firth_operation *op) {
    return gate(op, lower_swish);
}

static firth_status lower_prelu(firth_operation *op) {
    firth_writer *w = op->w;
    const firth_tensor *x = op->inputs[0], *slopes = op->inputs[1];
    FIRTH_TRY(firth_check_stretches(w, slopes, x->rank, x->extents));
    firth_map_writer y = firth_begin_map(w, x->dtype, x->rank, x->extents);
    firth_node *value = firth_at(w, x, y.at), *slope = firth_at_stretched(w, slopes, x->rank, y.at);
    op->outputs[0] =
        firth_end_map(w, &y, firth_where_negative(w, value, firth_mul(w, value, slope)));
    return FIRTH_OK;
}

static firth_status drop_out(firth_operation *op) {
    firth_writer *w = op->w;
    const firth_tensor *x = op->inputs[0];
    firth_reals given;
    FIRTH_TRY(firth_operand_reals(op, 1, &given));
    double ratio = given.count ? given.items[0] : firth_real_attribute(op, "ratio", 0.5);
    if (!(ratio >= 0 && ratio < 1)) return firth_reject(op, "the ratio must be in [0, 1)");
    const firth_tensor *mask = firth_draw_mask(op, x, ratio);
    firth_map_writer y = firth_begin_map(w, x->dtype, x->rank, x->extents);
    firth_node *kept = firth_mul(w, firth_at(w, x, y.at), firth_real(w, x, 1 / (1 - ratio)));
    op->outputs[0] = firth_end_map(
        w, &y, firth_select(w->pool, firth_at(w, mask, y.at), kept, firth_real(w, x, 0)));
    if (firth_is_wanted(op, 1))
        op->outputs[1] = firth_as_dtype(w, mask, op->opset < 10 ? x->dtype : FIRTH_BOOLEAN);
    return FIRTH_OK;
}

static firth_status lower_dropout(firth_operation *op) {
    if (firth_is_training(op)) return drop_out(op);
    const firth_tensor *x = op->outputs[0] = op->inputs[0];
    firth_reals trains, ratio;
    FIRTH_TRY(firth_operand_reals(op, 2, &trains));
    if (trains.count && trains.items[0] != 0) {
        FIRTH_TRY(firth_operand_reals(op, 1, &ratio));
        if (!ratio.count || ratio.items[0] != 0)
            return firth_refuse(op, "random draws are not supported, and training needs them");
    }
    if (!firth_is_wanted(op, 1)) return FIRTH_OK;
    firth_dtype dtype = op->opset < 10 ? x->dtype : FIRTH_BOOLEAN;
    firth_map_writer mask = firth_begin_map(op->w, dtype, x->rank, x->extents);
    op->outputs[1] = firth_end_map(op->w, &mask, firth_real(op->w, mask.tensor, 1));
    return FIRTH_OK;
}

const firth_operator firth_activation_operators[] = {
    {"Celu", lower_celu, 12, FIRTH_FLOATS, "T", 1, 0},
    {"Dropout", lower_dropout, 1, FIRTH_FLOATS, "Tfb", 2, 0},
    {"Elu", lower_elu, 1, FIRTH_FLOATS, "T", 1, 0},
    {"GeGLU", lower_gated_gelu, 29, FIRTH_FLOATS, "TT", 1, 0},
    {"Gelu", lower_gelu, 20, FIRTH_FLOATS, "T", 1, 0},
    {"HardSigmoid", lower_hard_sigmoid, 1, FIRTH_FLOATS, "T", 1, 0},
    {"HardSwish", lower_hard_swish, 14, FIRTH_FLOATS, "T", 1, 0},
    {"LeakyRelu", lower_leaky_relu, 1, FIRTH_FLOATS, "T", 1, 0},
    {"Mish", lower_mish, 18, FIRTH_FLOATS, "T", 1, 0},
    {"PRelu", lower_prelu, 1, FIRTH_NUMBERS, "TT", 1, 0},
    {"Relu", lower_relu, 1, FIRTH_NUMBERS, "T", 1, 0},
    {"Selu", lower_selu, 1, FIRTH_FLOATS, "T", 1, 0},
    {"Shrink", lower_shrink, 9, FIRTH_NUMBERS, "T", 1, 0},
    {"Sigmoid", lower_sigmoid, 1, FIRTH_FLOATS, "T", 1, 0},
    {"Softplus", lower_softplus, 1, FIRTH_FLOATS, "T", 1, 0},
    {"Softsign", lower_softsign, 1, FIRTH_FLOATS, "T", 1, 0},
    {"SwiGLU", lower_gated_swish, 28, FIRTH_FLOATS, "TT", 1, 0},
    {"Swish", lower_swish, 24, FIRTH_FLOATS, "T", 1, 0},
    {"ThresholdedRelu", lower_thresholded_relu, 10, FIRTH_FLOATS, "T", 1, 0},
    {0},
};
