/* Losses over classes, which lie along the second axis. */
#include "front/onnx/nodes/operator.h"

enum { OF_LOGARITHMS, OF_SCORES };
enum { MEAN, SUM, NONE };

typedef struct loss {
    const firth_tensor *labels, *weights; /* the weights may be NULL */
    firth_node *ignored;                  /* a label, or NULL */
} loss;

/* For each label, its weight times its negated logarithm, or without `logs` just its weight. */
static const firth_tensor *pick(firth_writer *w, const loss *l, const firth_tensor *logs,
                                firth_dtype dtype) {
    firth_map_writer y = firth_begin_map(w, dtype, l->labels->rank, l->labels->extents);
    firth_node *label = firth_convert(w->pool, FIRTH_I64, firth_at(w, l->labels, y.at));
    firth_node *at[FIRTH_MAX_RANK] = {y.at[0], label};
    for (int axis = 1; axis < l->labels->rank; axis++)
        at[axis + 1] = y.at[axis];
    firth_node *value = l->weights ? FIRTH_AT(w, l->weights, label) : firth_real(w, y.tensor, 1);
    if (logs) value = firth_mul(w, value, firth_negated(w, firth_at(w, logs, at)));
    if (!l->ignored) return firth_end_map(w, &y, value);
    firth_node *counted = firth_let(w, firth_real(w, y.tensor, 0));
    firth_begin_when(w, firth_binary(w->pool, FIRTH_NE, label, l->ignored));
    firth_set(w, counted, value);
    firth_end(w);
    return firth_end_map(w, &y, counted);
}

static const firth_tensor *total(firth_writer *w, const loss *l, const firth_tensor *logs,
                                 firth_dtype dtype, bool takes_mean) {
    firth_axes all = firth_axes_from(0, l->labels->rank);
    firth_dtype inner = firth_inner_dtype(logs);
    const firth_tensor *sum = firth_reduce(w, pick(w, l, logs, inner), all, FIRTH_SUM);
    if (!takes_mean) return firth_as_dtype(w, sum, dtype);
    const firth_tensor *weight = firth_reduce(w, pick(w, l, NULL, inner), all, FIRTH_SUM);
    firth_map_writer y = firth_begin_map(w, dtype, 0, sum->extents);
    return firth_end_map(w, &y, firth_div(w, firth_at(w, sum, y.at), firth_at(w, weight, y.at)));
}

static firth_status read_loss(firth_operation *op, loss *l) {
    const firth_tensor *x = op->inputs[0];
    *l = (loss){.labels = op->inputs[1], .weights = firth_operand(op, 2)};
    FIRTH_TRY(firth_check_operand_rank(op, 0, 2, FIRTH_MAX_RANK));
    firth_node *extents[FIRTH_MAX_RANK] = {x->extents[0]};
    for (int axis = 2; axis < x->rank; axis++)
        extents[axis - 1] = x->extents[axis];
    FIRTH_TRY(firth_check_operand_shape(op, 1, "the tensor of labels", x->rank - 1, extents));
    FIRTH_TRY(firth_check_operand_shape(op, 2, "the vector of weights", 1, x->extents + 1));
    if (firth_has_attribute(op, "ignore_index"))
        l->ignored = firth_index(op->w->code, firth_integer_attribute(op, "ignore_index", 0));
    return firth_check_range(op->w, l->labels, x->extents[1], l->ignored, "a label");
}

static firth_status lower_loss(firth_operation *op) {
    firth_writer *w = op->w;
    const firth_tensor *x = op->inputs[0], *logs = x;
    loss l = {0};
    int reduction = MEAN;
    FIRTH_TRY(firth_choice_attribute(op, "reduction", "mean sum none", &reduction));
    FIRTH_TRY(read_loss(op, &l));
    if (op->kind->variant == OF_SCORES)
        logs = firth_log_softmax(w, x, 1U << 1, firth_inner_dtype(x));
    if (firth_is_wanted(op, 1)) op->outputs[1] = firth_as_dtype(w, logs, x->dtype);
    op->outputs[0] = reduction == NONE ? pick(w, &l, logs, x->dtype)
                                       : total(w, &l, logs, x->dtype, reduction == MEAN);
    return FIRTH_OK;
}

const firth_operator firth_loss_operators[] = {
    {"NegativeLogLikelihoodLoss", lower_loss, 12, FIRTH_FLOATS, "TIt", 1, OF_LOGARITHMS},
    {"SoftmaxCrossEntropyLoss", lower_loss, 12, FIRTH_FLOATS, "TIt", 2, OF_SCORES},
    {0},
};
