/* Running sums and products. */
#include "front/onnx/nodes/operator.h"

static const firth_tensor *scan(firth_writer *w, const firth_tensor *x, int axis, bool multiplies,
                                bool is_exclusive, bool is_reversed) {
    const firth_tensor *y = firth_new_tensor(w, x->dtype, x->rank, x->extents);
    firth_node *at[FIRTH_MAX_RANK] = {0};
    for (int i = 0; i < x->rank; i++)
        if (i != axis) at[i] = firth_begin_for(w, x->extents[i]);
    firth_node *total = firth_let(w, firth_real(w, x, multiplies ? 1 : 0));
    at[axis] = firth_begin_for(w, x->extents[axis]);
    if (is_reversed)
        at[axis] = firth_minus(w->code, firth_offset(w->code, x->extents[axis], -1), at[axis]);
    if (is_exclusive) firth_set(w, firth_at(w, y, at), total);
    firth_set(w, total, (multiplies ? firth_mul : firth_add)(w, total, firth_at(w, x, at)));
    if (!is_exclusive) firth_set(w, firth_at(w, y, at), total);
    firth_end_loops(w, x->rank);
    return y;
}

static firth_status lower_running(firth_operation *op) {
    firth_integers given = {0};
    int axis = 0;
    FIRTH_TRY(firth_operand_integers(op, 1, &given));
    if (given.count != 1) return firth_reject(op, "one axis is needed, not %d", given.count);
    FIRTH_TRY(firth_resolve_axis(op, given.items[0], op->inputs[0]->rank, &axis));
    bool is_exclusive = firth_integer_attribute(op, "exclusive", 0);
    op->outputs[0] = scan(op->w, op->inputs[0], axis, op->kind->variant == FIRTH_PRODUCT,
                          is_exclusive, firth_integer_attribute(op, "reverse", 0));
    return FIRTH_OK;
}

const firth_operator firth_running_operators[] = {
    {"CumProd", lower_running, 26, FIRTH_NUMBERS, "TI", 1, FIRTH_PRODUCT},
    {"CumSum", lower_running, 11, FIRTH_NUMBERS, "TI", 1, FIRTH_SUM},
    {0},
};
