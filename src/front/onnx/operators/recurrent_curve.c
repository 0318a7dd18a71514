#include "front/onnx/operators/recurrent_curve.h"

#include "front/onnx/nodes/operator.h"

#include <strings.h>

enum {
    RELU,
    TANH,
    SIGMOID,
    AFFINE,
    LEAKY_RELU,
    THRESHOLDED_RELU,
    SCALED_TANH,
    HARD_SIGMOID,
    ELU,
    SOFTSIGN,
    SOFTPLUS,
    KINDS,
};

static const struct {
    const char *name;
    int parameters; /* how many of alpha and beta it takes */
    double alpha, beta;
} kinds[KINDS] = {
    [RELU] = {"Relu", 0, 0, 0},
    [TANH] = {"Tanh", 0, 0, 0},
    [SIGMOID] = {"Sigmoid", 0, 0, 0},
    [AFFINE] = {"Affine", 2, 1, 0},
    [LEAKY_RELU] = {"LeakyRelu", 1, 0.01F, 0},
    [THRESHOLDED_RELU] = {"ThresholdedRelu", 1, 1, 0},
    [SCALED_TANH] = {"ScaledTanh", 2, 1, 1},
    [HARD_SIGMOID] = {"HardSigmoid", 2, 0.2F, 0.5},
    [ELU] = {"Elu", 1, 1, 0},
    [SOFTSIGN] = {"Softsign", 0, 0, 0},
    [SOFTPLUS] = {"Softplus", 0, 0, 0},
};

firth_status firth_read_curves(firth_operation *op, firth_strings names, firth_curve *curves) {
    firth_reals alphas = firth_reals_attribute(op, "activation_alpha");
    firth_reals betas = firth_reals_attribute(op, "activation_beta");
    for (int i = 0, next_alpha = 0, next_beta = 0; i < names.count; i++) {
        int kind = 0;
        while (kind < KINDS && strcasecmp(names.items[i], kinds[kind].name) != 0)
            kind++;
        if (kind == KINDS) return firth_reject(op, "activation %d is none that ONNX defines", i);
        curves[i] = (firth_curve){kind, kinds[kind].alpha, kinds[kind].beta};
        if (kinds[kind].parameters > 0 && next_alpha < alphas.count)
            curves[i].alpha = alphas.items[next_alpha++];
        if (kinds[kind].parameters > 1 && next_beta < betas.count)
            curves[i].beta = betas.items[next_beta++];
    }
    return FIRTH_OK;
}

firth_node *firth_apply_curve(firth_writer *w, const firth_curve *curve, firth_node *x) {
    firth_node *zero = firth_like(w, x, 0), *one = firth_like(w, x, 1);
    firth_node *alpha = firth_like(w, x, curve->alpha), *beta = firth_like(w, x, curve->beta);
    firth_node *size = firth_math_of(w, FIRTH_MATH_FABS, x);
    firth_node *line = firth_add(w, firth_mul(w, alpha, x), beta);
    switch (curve->kind) {
    case RELU: return firth_where_negative(w, x, zero);
    case TANH: return firth_math_of(w, FIRTH_MATH_TANH, x);
    case SIGMOID: return firth_logistic(w, one, x);
    case AFFINE: return line;
    case LEAKY_RELU: return firth_where_negative(w, x, firth_mul(w, alpha, x));
    case THRESHOLDED_RELU: return firth_select(w->pool, firth_below(w, alpha, x), x, zero);
    case SCALED_TANH:
        return firth_mul(w, alpha, firth_math_of(w, FIRTH_MATH_TANH, firth_mul(w, beta, x)));
    case HARD_SIGMOID: return firth_saturated(w, line);
    case ELU:
        return firth_where_negative(w, x,
                                    firth_mul(w, alpha, firth_math_of(w, FIRTH_MATH_EXPM1, x)));
    case SOFTSIGN: return firth_div(w, x, firth_add(w, one, size));
    default: return firth_softplus(w, x);
    }
}
