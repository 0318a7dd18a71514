/* Matrix products. */
#include "front/onnx/operators/product.h"

static int batch_rank(const firth_tensor *t) {
    return t->rank > 2 ? t->rank - 2 : 0;
}

/* A vector has only the index `k`. */
static firth_node *factor_at(firth_writer *w, const firth_tensor *t, int batch,
                             firth_node *const *at, firth_node *row, firth_node *column,
                             firth_node *k) {
    if (t->rank == 1) return FIRTH_AT(w, t, k);
    firth_node *subscripts[FIRTH_MAX_RANK] = {0};
    for (int axis = 0; axis < batch; axis++)
        subscripts[axis] = at[axis];
    subscripts[batch] = row;
    subscripts[batch + 1] = column;
    return firth_at_stretched(w, t, batch + 2, subscripts);
}

firth_status firth_multiply_matrices(firth_operation *op, const firth_tensor *a,
                                     const firth_tensor *b, const firth_tensor **product) {
    firth_writer *w = op->w;
    if (!a->rank || !b->rank) return firth_reject(op, "a factor has no axes");
    firth_node *depth = a->extents[a->rank - 1];
    FIRTH_TRY(firth_check_equal(w, depth, b->extents[batch_rank(b)], "the inner extents"));
    firth_extents shape = {0};
    FIRTH_TRY(firth_broadcast(w, &shape, batch_rank(a), a->extents));
    FIRTH_TRY(firth_broadcast(w, &shape, batch_rank(b), b->extents));
    int batch = shape.rank;
    if (a->rank > 1) shape.of[shape.rank++] = a->extents[a->rank - 2];
    if (b->rank > 1) shape.of[shape.rank++] = b->extents[b->rank - 1];

    firth_map_writer y = firth_begin_map(w, a->dtype, shape.rank, shape.of);
    firth_node *row = y.at[batch], *column = b->rank > 1 ? y.at[shape.rank - 1] : NULL;
    firth_node *sum = firth_let(w, firth_real(w, a, 0)), *k = firth_begin_for(w, depth);
    firth_node *left = factor_at(w, a, batch, y.at, row, k, k);
    firth_accumulate(w, FIRTH_SUM, sum,
                     firth_mul(w, left, factor_at(w, b, batch, y.at, k, column, k)));
    firth_end(w);
    *product = firth_end_map(w, &y, sum);
    return FIRTH_OK;
}

static firth_status lower_matmul(firth_operation *op) {
    return firth_multiply_matrices(op, op->inputs[0], op->inputs[1], &op->outputs[0]);
}

static firth_node *scaled(firth_writer *w, firth_node *x, double factor, firth_type type) {
    x = firth_convert(w->pool, type, x);
    return factor == 1 ? x : firth_mul(w, x, firth_like(w, x, factor));
}

/* alpha * sum + beta * c. Integers are scaled in double, and c is not read if beta is 0. */
static firth_node *gemm_value(firth_operation *op, firth_node *sum, int rank,
                              firth_node *const *at) {
    firth_writer *w = op->w;
    double alpha = firth_real_attribute(op, "alpha", 1), beta = firth_real_attribute(op, "beta", 1);
    const firth_tensor *c = beta == 0 ? NULL : firth_operand(op, 2);
    bool widens = !firth_is_floating(sum->type) && (alpha != 1 || (c && beta != 1));
    firth_type type = widens ? FIRTH_F64 : sum->type;
    firth_node *value = scaled(w, sum, alpha, type);
    if (c) value = firth_add(w, value, scaled(w, firth_at_stretched(w, c, rank, at), beta, type));
    return widens ? firth_cast(w, op->inputs[0]->dtype, value) : value;
}

/* All axes of the first factor but its inner one count rows. */
static firth_status lower_gemm(firth_operation *op) {
    firth_writer *w = op->w;
    const firth_tensor *a = op->inputs[0], *b = op->inputs[1], *c = firth_operand(op, 2);
    bool has_any_rank = op->opset >= 29, flips_b = firth_integer_attribute(op, "transB", 0);
    FIRTH_TRY(
        firth_check_operand_rank(op, 0, has_any_rank ? 1 : 2, has_any_rank ? FIRTH_MAX_RANK : 2));
    FIRTH_TRY(firth_check_operand_rank(op, 1, 2, 2));
    int last = a->rank - 1, inner = last - (last && firth_integer_attribute(op, "transA", 0));
    firth_extents shape = firth_removing(a->rank, a->extents, inner);
    shape.of[shape.rank++] = b->extents[!flips_b];
    FIRTH_TRY(firth_check_equal(w, a->extents[inner], b->extents[flips_b], "the inner extents"));
    if (c) FIRTH_TRY(firth_check_stretches(w, c, shape.rank, shape.of));

    firth_map_writer y = firth_begin_map(w, a->dtype, shape.rank, shape.of);
    firth_node *sum = firth_let(w, firth_real(w, a, 0));
    firth_node *j = y.at[last], *k = firth_begin_for(w, a->extents[inner]);
    firth_node *left = firth_at(w, a, firth_inserting(last, y.at, inner, k).of);
    firth_node *right = flips_b ? FIRTH_AT(w, b, j, k) : FIRTH_AT(w, b, k, j);
    firth_accumulate(w, FIRTH_SUM, sum, firth_mul(w, left, right));
    firth_end(w);
    op->outputs[0] = firth_end_map(w, &y, gemm_value(op, sum, shape.rank, y.at));
    return FIRTH_OK;
}

const firth_operator firth_product_operators[] = {
    {"Gemm", lower_gemm, 1, FIRTH_NUMBERS, "TTt", 1, 0},
    {"MatMul", lower_matmul, 1, FIRTH_NUMBERS, "TT", 1, 0},
    {0},
};
