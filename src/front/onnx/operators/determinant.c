/* Det. */
#include "front/onnx/nodes/operator.h"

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
    firth_begin_when(
        w, firth_either(w->code, firth_below(w, largest, size), firth_not_a_number(w, size)));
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

const firth_operator firth_determinant_operators[] = {
    {"Det", lower_determinant, 11, FIRTH_FLOATS, "T", 1, 0},
    {0},
};
