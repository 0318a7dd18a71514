/* TensorScatter, which writes new tokens into a cache of keys or values. */
#include "front/onnx/nodes/operator.h"

static const firth_tensor *overwrite(firth_operation *op, int axis, bool wraps) {
    firth_writer *w = op->w;
    firth_code *c = w->code;
    const firth_tensor *cache = op->inputs[0], *update = op->inputs[1];
    const firth_tensor *starts = firth_operand(op, 2);
    firth_map_writer y = firth_begin_map(w, cache->dtype, cache->rank, cache->extents), from = y;
    firth_node *zero = firth_index(c, 0), *length = cache->extents[axis];
    firth_node *start =
        starts ? firth_convert(w->pool, FIRTH_I64, FIRTH_AT(w, starts, y.at[0])) : zero;
    firth_node *place = firth_minus(c, y.at[axis], start);
    if (wraps)
        place = firth_minus(c, place, firth_times(c, firth_divide_down(c, place, length), length));
    firth_node *value = firth_let(w, firth_at(w, cache, y.at));
    from.at[axis] = place;
    firth_begin_when(w, firth_both(c, firth_at_most(c, zero, place),
                                   firth_less(c, place, update->extents[axis])));
    firth_set(w, value, firth_at(w, update, from.at));
    firth_end(w);
    return firth_end_map(w, &y, value);
}

static firth_status lower_cache_update(firth_operation *op) {
    firth_writer *w = op->w;
    const firth_tensor *cache = op->inputs[0], *update = op->inputs[1];
    int axis = 0, wraps = 0;
    FIRTH_TRY(firth_resolve_axis(op, firth_integer_attribute(op, "axis", -2), cache->rank, &axis));
    if (axis == 0) return firth_reject(op, "the axis may not be the batch");
    FIRTH_TRY(firth_choice_attribute(op, "mode", "linear circular", &wraps));
    FIRTH_TRY(firth_check_operand_rank(op, 1, cache->rank, cache->rank));
    firth_tensor shape = *cache;
    shape.extents[axis] = update->extents[axis];
    FIRTH_TRY(firth_check_operand_shape(op, 1, "the update", cache->rank, shape.extents));
    FIRTH_TRY(firth_check_operand_shape(op, 2, "write_indices", 1, cache->extents));
    firth_node *room = firth_minus(w->code, cache->extents[axis], update->extents[axis]);
    FIRTH_TRY(firth_check(w, firth_at_most(w->code, update->extents[axis], cache->extents[axis]),
                          "the update is longer than the cache"));
    if (firth_operand(op, 2)) {
        firth_node *end = wraps ? firth_index(w->code, INT64_MAX) : firth_offset(w->code, room, 1);
        FIRTH_TRY(firth_check_range(w, op->inputs[2], end, NULL, "a write index"));
    }
    op->outputs[0] = overwrite(op, axis, wraps);
    return FIRTH_OK;
}

const firth_operator firth_cache_update_operators[] = {
    {"TensorScatter", lower_cache_update, 24, FIRTH_ANY_TYPE, "TTi", 1, 0},
    {0},
};
