/* C widens floats to double at the slightest touch: `fabs(x)`, `x > 0.0 ? x : 0.0`, `x * 0.5`.
 * These rules do such work in float wherever the bits are sure to be the same. */
#include "ir/fold.h"

#include "ir/build.h"

#include <math.h>

static long double value_of(const firth_node *constant) {
    return firth_convert_scalar(FIRTH_LONG_DOUBLE, constant->type, constant->constant).long_double;
}

static bool is_widened_float(const firth_node *node) {
    if (node->type != FIRTH_F64) return false;
    if (node->op == FIRTH_CONSTANT) return (double)(float)node->constant.f64 == node->constant.f64;
    return node->op == FIRTH_CONVERT && node->inputs[0]->type == FIRTH_F32;
}

/* The same operation on floats, or NULL unless every operand is a widened float. */
static firth_node *in_float(firth_graph *g, const firth_node *node) {
    int first = node->op == FIRTH_SELECT;
    bool all_constant = true;
    for (int i = first; i < node->input_count; i++) {
        if (!is_widened_float(node->inputs[i])) return NULL;
        all_constant &= node->inputs[i]->op == FIRTH_CONSTANT;
    }
    if (all_constant) return NULL;
    firth_node *inputs[3] = {node->inputs[0]};
    for (int i = first; i < node->input_count; i++)
        inputs[i] = firth_convert(g, FIRTH_F32, node->inputs[i]);
    firth_node model = *node;
    model.inputs = inputs;
    if (!firth_is_comparison(node)) model.type = FIRTH_F32;
    return firth_pure(g, &model);
}

/* Is the result a float whenever the operands are? */
static bool never_rounds(const firth_node *node) {
    if (node->op != FIRTH_MATH)
        return node->op == FIRTH_NEGATE || node->op == FIRTH_SELECT || firth_is_comparison(node);
    return node->function <= FIRTH_MATH_COPYSIGN && node->function != FIRTH_MATH_SQRT;
}

/* A double has over twice a float's digits, so for these, rounding twice is rounding once. */
static bool may_round_twice(const firth_node *node) {
    if (node->op == FIRTH_MATH) return node->function == FIRTH_MATH_SQRT;
    return node->op >= FIRTH_ADD && node->op <= FIRTH_DIVIDE;
}

static firth_node *fold_rounding(firth_graph *g, firth_node *value) {
    if (value->op == FIRTH_SELECT && value->inputs[1]->op == FIRTH_CONSTANT &&
        value->inputs[2]->op == FIRTH_CONSTANT) {
        firth_node *if_true = firth_convert(g, FIRTH_F32, value->inputs[1]);
        firth_node *if_false = firth_convert(g, FIRTH_F32, value->inputs[2]);
        return firth_select(g, value->inputs[0], if_true, if_false);
    }
    return may_round_twice(value) ? in_float(g, value) : NULL;
}

/* Both it and its reciprocal are normal in every floating type. */
static bool is_modest_power_of_two(const firth_node *node) {
    int exponent = 0;
    return node->op == FIRTH_CONSTANT && fabsl(frexpl(value_of(node), &exponent)) == 0.5L &&
           exponent > -120 && exponent < 120;
}

firth_node *firth_fold_floating(firth_graph *g, const firth_node *model) {
    firth_node *const *in = model->inputs;
    if (model->op == FIRTH_CONVERT)
        return model->type == FIRTH_F32 ? fold_rounding(g, in[0]) : NULL;
    if (model->op == FIRTH_DIVIDE && is_modest_power_of_two(in[1])) {
        firth_scalar reciprocal = {.long_double = 1 / value_of(in[1])};
        reciprocal = firth_convert_scalar(model->type, FIRTH_LONG_DOUBLE, reciprocal);
        return firth_binary(g, FIRTH_MULTIPLY, in[0], firth_constant(g, model->type, reciprocal));
    }
    firth_node *narrow = never_rounds(model) ? in_float(g, model) : NULL;
    return narrow ? firth_convert(g, model->type, narrow) : NULL;
}
