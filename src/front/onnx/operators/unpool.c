/* MaxUnpool: puts the peaks that MaxPool found back among zeros. */

#include "front/onnx/nodes/window.h"
#include "front/onnx/writer/survey.h"

/* Could these be the indices from pooling a tensor of this shape: is each in its own window? */
static firth_node *are_peaks_of(firth_writer *w, const firth_tensor *indices,
                                const firth_window *window, const firth_extents *shape) {
    firth_code *c = w->code;
    firth_survey peak = firth_begin_survey(w, indices, FIRTH_I64);
    firth_node *one = firth_index(c, 1), *fits = firth_truth(c, true);
    firth_extents place = firth_subscripts_of(c, shape->rank, shape->of, peak.element);
    for (int axis = 0; axis < shape->rank; axis++) {
        const firth_slide *s = axis < 2 ? NULL : &window->axes[axis - 2];
        firth_node *start =
            s ? firth_minus(c, firth_scale(c, peak.at[axis], s->stride), s->before) : peak.at[axis];
        firth_node *end = firth_plus(c, start, s ? s->kernel : one);
        fits = firth_both(c, fits,
                          firth_both(c, firth_at_most(c, start, place.of[axis]),
                                     firth_less(c, place.of[axis], end)));
    }
    return firth_end_survey(w, &peak, fits);
}

/* The shapes of MaxUnpool's result, and of the tensor that its indices count in. With output_shape,
 * ONNX counts in the smallest tensor that pools to x, but MaxPool has counted in the real one. */
static firth_status read_unpooled_shapes(firth_operation *op, firth_extents *result,
                                         firth_extents *counted) {
    firth_writer *w = op->w;
    firth_code *c = w->code;
    const firth_tensor *x = op->inputs[0];
    firth_window window = {0};
    firth_nodes stated = {0};
    FIRTH_TRY(firth_read_window(op, x->rank - 2, x->extents + 2, NULL, &window));
    *counted = (firth_extents){x->rank, {x->extents[0], x->extents[1]}};
    for (int i = 0; i < window.rank; i++) {
        const firth_slide *s = &window.axes[i];
        firth_node *last = firth_scale(c, firth_offset(c, s->input, -1), s->stride);
        counted->of[i + 2] =
            firth_minus(c, firth_plus(c, last, s->kernel), firth_plus(c, s->before, s->after));
    }
    *result = *counted;
    FIRTH_TRY(firth_operand_values(op, 2, &stated));
    if (firth_operand(op, 2) && stated.count != x->rank)
        return firth_reject(op, "output_shape has %d numbers, not %d", stated.count, x->rank);
    for (int axis = 0; axis < x->rank; axis++) {
        if (stated.count) result->of[axis] = stated.items[axis];
        FIRTH_TRY(firth_check(w,
                              firth_both(c, firth_at_most(c, firth_index(c, 0), counted->of[axis]),
                                         firth_at_most(c, counted->of[axis], result->of[axis])),
                              "the result is too small along axis %d", axis));
    }
    if (!stated.count) return FIRTH_OK;
    firth_node *is_real = are_peaks_of(w, op->inputs[1], &window, result);
    for (int axis = 0; axis < x->rank; axis++)
        counted->of[axis] =
            firth_let(w, firth_select(w->pool, is_real, result->of[axis], counted->of[axis]));
    return FIRTH_OK;
}

static firth_status lower_unpool(firth_operation *op) {
    firth_writer *w = op->w;
    const firth_tensor *x = op->inputs[0], *indices = op->inputs[1];
    firth_extents shape = {0}, counted = {0};
    FIRTH_TRY(firth_check_operand_shape(op, 1, "the tensor of indices", x->rank, x->extents));
    FIRTH_TRY(read_unpooled_shapes(op, &shape, &counted));
    FIRTH_TRY(firth_check_extents(w, shape.rank, shape.of));

    firth_node *at[FIRTH_MAX_RANK] = {0};
    firth_node *size = firth_product_of(w, counted.rank, counted.of);
    FIRTH_TRY(firth_check_range(w, indices, size, NULL, "an index"));
    const firth_tensor *y = firth_new_zeros(w, x->dtype, shape.rank, shape.of);
    firth_begin_loops(w, x->rank, x->extents, at);
    firth_node *position = firth_convert(w->pool, FIRTH_I64, firth_at(w, indices, at));
    firth_extents place = firth_subscripts_of(w->code, counted.rank, counted.of, position);
    firth_set(w, firth_at(w, y, place.of), firth_at(w, x, at));
    firth_end_loops(w, x->rank);
    op->outputs[0] = y;
    return FIRTH_OK;
}

const firth_operator firth_unpool_operators[] = {
    {"MaxUnpool", lower_unpool, 9, FIRTH_FLOATS, "TIi", 1, 0},
    {0},
};
