#include "front/onnx/nodes/elementwise.h"

firth_status firth_map_elements(firth_operation *op, firth_dtype dtype, firth_formula *formula) {
    firth_writer *w = op->w;
    firth_extents shape = {0};
    for (int i = 0; i < op->input_count; i++)
        if (op->inputs[i])
            FIRTH_TRY(firth_broadcast(w, &shape, op->inputs[i]->rank, op->inputs[i]->extents));
    firth_map_writer y = firth_begin_map(w, dtype, shape.rank, shape.of);
    firth_node **x = FIRTH_NEW_ARRAY(w->arena, firth_node *, op->input_count + 2);
    for (int i = 0; i < op->input_count; i++)
        if (op->inputs[i]) x[i] = firth_at_stretched(w, op->inputs[i], shape.rank, y.at);
    op->outputs[0] = firth_end_map(w, &y, formula(op, x));
    return FIRTH_OK;
}

/* The strict test makes a maximum or a minimum, which is one instruction. */
static firth_node *reaches(firth_writer *w, firth_node *low, firth_node *high) {
    return firth_binary(w->pool, w->is_differentiated ? FIRTH_LE : FIRTH_LT, low, high);
}

firth_node *firth_where_negative(firth_writer *w, firth_node *x, firth_node *value) {
    return firth_select(w->pool, reaches(w, x, firth_like(w, x, 0)), value, x);
}

firth_node *firth_saturated(firth_writer *w, firth_node *x) {
    firth_node *one = firth_like(w, x, 1),
               *raised = firth_where_negative(w, x, firth_like(w, x, 0));
    return firth_select(w->pool, reaches(w, one, raised), one, raised);
}

/* The kinks of its two terms cancel only if both take the same side at 0. */
firth_node *firth_softplus(firth_writer *w, firth_node *x) {
    firth_node *size = w->is_differentiated ? firth_where_negative(w, x, firth_negated(w, x))
                                            : firth_math_of(w, FIRTH_MATH_FABS, x);
    firth_node *small = firth_math_of(w, FIRTH_MATH_EXP, firth_negated(w, size));
    return firth_add(w, firth_where_negative(w, x, firth_like(w, x, 0)),
                     firth_math_of(w, FIRTH_MATH_LOG1P, small));
}
