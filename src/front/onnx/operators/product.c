/* Matrix products and determinants. */
#include "front/onnx/operators/product.h"

#include "front/onnx/writer/reduction.h"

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
static firth_node *gemm_value(firth_operation *op, firth_node *sum, firth_node *const *at) {
    firth_writer *w = op->w;
    double alpha = firth_real_attribute(op, "alpha", 1), beta = firth_real_attribute(op, "beta", 1);
    const firth_tensor *c = beta == 0 ? NULL : firth_operand(op, 2);
    bool widens = !firth_is_floating(sum->type) && (alpha != 1 || (c && beta != 1));
    firth_type type = widens ? FIRTH_F64 : sum->type;
    firth_node *value = scaled(w, sum, alpha, type);
    if (c) value = firth_add(w, value, scaled(w, firth_at_stretched(w, c, 2, at), beta, type));
    return widens ? firth_cast(w, op->inputs[0]->dtype, value) : value;
}

static firth_status lower_gemm(firth_operation *op) {
    firth_writer *w = op->w;
    const firth_tensor *a = op->inputs[0], *b = op->inputs[1], *c = firth_operand(op, 2);
    FIRTH_TRY(firth_check_operand_rank(op, 0, 2, 2));
    FIRTH_TRY(firth_check_operand_rank(op, 1, 2, 2));
    bool flips_a = firth_integer_attribute(op, "transA", 0);
    bool flips_b = firth_integer_attribute(op, "transB", 0);
    firth_node *extents[] = {a->extents[flips_a], b->extents[!flips_b]};
    FIRTH_TRY(firth_check_equal(w, a->extents[!flips_a], b->extents[flips_b], "the inner extents"));
    if (c) FIRTH_TRY(firth_check_stretches(w, c, 2, extents));

    firth_map_writer y = firth_begin_map(w, a->dtype, 2, extents);
    firth_node *sum = firth_let(w, firth_real(w, a, 0));
    firth_node *i = y.at[0], *j = y.at[1], *k = firth_begin_for(w, a->extents[!flips_a]);
    firth_node *left = flips_a ? FIRTH_AT(w, a, k, i) : FIRTH_AT(w, a, i, k);
    firth_node *right = flips_b ? FIRTH_AT(w, b, j, k) : FIRTH_AT(w, b, k, j);
    firth_accumulate(w, FIRTH_SUM, sum, firth_mul(w, left, right));
    firth_end(w);
    op->outputs[0] = firth_end_map(w, &y, gemm_value(op, sum, y.at));
    return FIRTH_OK;
}

/* One square matrix of a stack, which elimination overwrites. */
typedef struct matrix {
    firth_writer *w;
    const firth_tensor *stack;
    firth_node *order;
    firth_node *at[FIRTH_MAX_RANK];
} matrix;

static firth_node *entry(matrix *m, firth_node *row, firth_node *column) {
    m->at[m->stack->rank - 2] = row;
    m->at[m->stack->rank - 1] = column;
    return firth_at(m->w, m->stack, m->at);
}

static firth_node *begin_after(matrix *m, firth_node *k) {
    return firth_begin_range(m->w, firth_offset(m->w->code, k, 1), m->order);
}

/* The row from k on with the largest entry in column k, or with a NaN there. */
static firth_node *find_pivot(matrix *m, firth_node *k) {
    firth_writer *w = m->w;
    firth_node *row = firth_let(w, k);
    firth_node *largest = firth_let(w, firth_math_of(w, FIRTH_MATH_FABS, entry(m, k, k)));
    firth_node *i = begin_after(m, k), *size = firth_math_of(w, FIRTH_MATH_FABS, entry(m, i, k));
    firth_begin_when(w, firth_either(w->code, firth_below(w, largest, size),
                                     firth_binary(w->pool, FIRTH_NE, size, size)));
    firth_set(w, largest, size);
    firth_set(w, row, i);
    firth_end(w);
    firth_end(w);
    return row;
}

static void exchange_rows(matrix *m, firth_node *k, firth_node *row) {
    firth_node *j = firth_begin_range(m->w, k, m->order), *held = firth_let(m->w, entry(m, k, j));
    firth_node *target = entry(m, k, j);
    firth_set(m->w, target, entry(m, row, j));
    firth_set(m->w, entry(m, row, j), held);
    firth_end(m->w);
}

static void eliminate_below(matrix *m, firth_node *k, firth_node *pivot) {
    firth_writer *w = m->w;
    firth_begin_when(w, firth_binary(w->pool, FIRTH_NE, pivot, firth_real(w, m->stack, 0)));
    firth_node *i = begin_after(m, k), *ratio = firth_let(w, firth_div(w, entry(m, i, k), pivot));
    firth_node *j = begin_after(m, k), *target = entry(m, i, j);
    firth_set(w, target, firth_sub(w, target, firth_mul(w, ratio, entry(m, k, j))));
    firth_end_loops(w, 2);
    firth_end(w);
}

/* A column of zeros stops the elimination, and with it the slopes. If that column goes last the
 * determinant is 0 all the same, and its derivative is the matrix of cofactors. */
static void defer_empty_column(matrix *m, firth_node *k, firth_node *product) {
    firth_writer *w = m->w;
    firth_node *last = firth_offset(w->code, m->order, -1), *row = find_pivot(m, k);
    firth_node *is_empty = firth_equal(w, entry(m, row, k), firth_real(w, m->stack, 0));
    firth_begin_when(w, firth_both(w->code, is_empty, firth_less(w->code, k, last)));
    firth_node *i = firth_begin_range(w, k, m->order), *target = entry(m, i, k);
    firth_node *held = firth_let(w, target);
    firth_set(w, target, entry(m, i, last));
    firth_set(w, entry(m, i, last), held);
    firth_end(w);
    firth_set(w, product, firth_negated(w, product));
    firth_end(w);
}

/* Gaussian elimination with partial pivoting. */
static firth_node *determinant(matrix *m) {
    firth_writer *w = m->w;
    firth_node *product = firth_let(w, firth_real(w, m->stack, 1));
    firth_node *k = firth_begin_for(w, m->order);
    if (w->is_differentiated) defer_empty_column(m, k, product);
    firth_node *row = find_pivot(m, k);
    firth_begin_when(w, firth_binary(w->pool, FIRTH_NE, row, k));
    exchange_rows(m, k, row);
    firth_set(w, product, firth_negated(w, product));
    firth_end(w);
    firth_node *pivot = firth_let(w, entry(m, k, k));
    firth_set(w, product, firth_mul(w, product, pivot));
    eliminate_below(m, k, pivot);
    firth_end(w);
    return product;
}

static firth_status lower_determinant(firth_operation *op) {
    firth_writer *w = op->w;
    const firth_tensor *x = op->inputs[0];
    FIRTH_TRY(firth_check_operand_rank(op, 0, 2, FIRTH_MAX_RANK));
    int batch = x->rank - 2;
    FIRTH_TRY(firth_check_equal(w, x->extents[batch], x->extents[batch + 1],
                                "the numbers of rows and columns"));
    matrix m = {w, firth_copy_tensor(w, x), x->extents[batch], {0}};
    const firth_tensor *y = firth_new_tensor(w, x->dtype, batch, x->extents);
    firth_begin_loops(w, batch, x->extents, m.at);
    firth_node *value = determinant(&m);
    firth_set(w, firth_at(w, y, m.at), value);
    firth_end_loops(w, batch);
    op->outputs[0] = y;
    return FIRTH_OK;
}

const firth_operator firth_product_operators[] = {
    {"Det", lower_determinant, 11, FIRTH_FLOATS, "T", 1, 0},
    {"Einsum", firth_lower_einsum, 12, FIRTH_NUMBERS, "T*", 1, 0},
    {"Gemm", lower_gemm, 1, FIRTH_NUMBERS, "TTt", 1, 0},
    {"MatMul", lower_matmul, 1, FIRTH_NUMBERS, "TT", 1, 0},
    {0},
};
