#include "front/onnx/writer/indices.h"

firth_node *firth_is_inside(firth_writer *w, firth_node *index, firth_node *extent) {
    firth_code *c = w->code;
    return firth_both(c, firth_at_most(c, firth_index(c, 0), index), firth_less(c, index, extent));
}

firth_node *firth_nearest_inside(firth_writer *w, firth_node *index, firth_node *extent) {
    firth_code *c = w->code;
    return firth_greatest(c, firth_least(c, index, firth_offset(c, extent, -1)), firth_index(c, 0));
}

firth_node *firth_wrap_index(firth_writer *w, firth_node *index, firth_node *divisor) {
    firth_code *c = w->code;
    return firth_minus(c, index, firth_times(c, firth_divide_down(c, index, divisor), divisor));
}

firth_node *firth_whole_index(firth_writer *w, firth_node *value) {
    firth_node *least = firth_like(w, value, (double)-FIRTH_FAR_INDEX);
    firth_node *most = firth_like(w, value, (double)FIRTH_FAR_INDEX);
    value = firth_select(w->pool, firth_below(w, least, value), value, least);
    value = firth_select(w->pool, firth_below(w, value, most), value, most);
    return firth_convert(w->pool, FIRTH_I64, value);
}

void firth_increment(firth_writer *w, firth_node *counter) {
    firth_set(w, counter, firth_offset(w->code, counter, 1));
}

firth_status firth_optional_scalar(firth_operation *op, int index, firth_node **value) {
    firth_nodes values;
    FIRTH_TRY(firth_operand_values(op, index, &values));
    if (values.count > 1)
        return firth_reject(op, "input %d must have one element, but has %d", index, values.count);
    if (values.count) *value = values.items[0];
    return FIRTH_OK;
}

firth_status firth_required_scalar(firth_operation *op, int index, firth_node **value) {
    *value = NULL;
    FIRTH_TRY(firth_optional_scalar(op, index, value));
    return *value ? FIRTH_OK : firth_reject(op, "input %d must have one element", index);
}

const firth_tensor *firth_new_zeros(firth_writer *w, firth_dtype dtype, int rank,
                                    firth_node *const *extents) {
    firth_map_writer zeros = firth_begin_map(w, dtype, rank, extents);
    return firth_copy_tensor(w, firth_end_map(w, &zeros, firth_real(w, zeros.tensor, 0)));
}

firth_node **firth_put_nodes(firth_node **to, firth_node *const *from, int count) {
    for (int i = 0; i < count; i++)
        *to++ = from[i];
    return to;
}

firth_extents firth_replacing(int count, firth_node *const *nodes, int axis, firth_node *node) {
    firth_extents result = {.rank = count};
    firth_put_nodes(result.of, nodes, count);
    result.of[axis] = node;
    return result;
}

firth_extents firth_inserting(int count, firth_node *const *nodes, int axis, firth_node *node) {
    firth_extents result = {.rank = count + 1};
    *firth_put_nodes(result.of, nodes, axis) = node;
    firth_put_nodes(result.of + axis + 1, nodes + axis, count - axis);
    return result;
}

firth_extents firth_removing(int count, firth_node *const *nodes, int axis) {
    firth_extents result = {.rank = count - 1};
    firth_put_nodes(firth_put_nodes(result.of, nodes, axis), nodes + axis + 1, count - axis - 1);
    return result;
}
