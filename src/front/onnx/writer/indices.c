#include "front/onnx/writer/indices.h"

firth_node *firth_is_inside(firth_writer *w, firth_node *index, firth_node *extent) {
    firth_code *c = w->code;
    return firth_both(c, firth_at_most(c, firth_index(c, 0), index), firth_less(c, index, extent));
}

firth_node *firth_nearest_inside(firth_writer *w, firth_node *index, firth_node *extent) {
    firth_code *c = w->code;
    return firth_greatest(c, firth_least(c, index, firth_offset(c, extent, -1)), firth_index(c, 0));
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

firth_node *firth_flat_position(firth_code *c, int rank, firth_node *const *extents,
                                firth_node *const *at) {
    firth_node *position = firth_index(c, 0);
    for (int axis = 0; axis < rank; axis++)
        position = firth_plus(c, firth_times(c, position, extents[axis]), at[axis]);
    return position;
}

firth_extents firth_subscripts_of(firth_code *c, int rank, firth_node *const *extents,
                                  firth_node *position) {
    firth_extents at = {.rank = rank};
    for (int axis = rank - 1; axis > 0; axis--)
        at.of[axis] = firth_take_digit(c, &position, extents[axis]);
    at.of[0] = position;
    return at;
}
