/* Operators that read a shape, or give the same elements another. */
#include "front/onnx/training.h"

#include "ir/polynomial.h"

#include <inttypes.h>

enum { LARGEST_BLOCK = 1 << 20 };

static firth_status lower_identity(firth_operation *op) {
    op->outputs[0] = op->inputs[0];
    return FIRTH_OK;
}

static int clamp_axis(int64_t axis, int rank) {
    if (axis < 0) axis += rank;
    return axis < 0 ? 0 : axis > rank ? rank : (int)axis;
}

static firth_status lower_shape(firth_operation *op) {
    const firth_tensor *x = op->inputs[0];
    int first = clamp_axis(firth_integer_attribute(op, "start", 0), x->rank);
    int end = clamp_axis(firth_integer_attribute(op, "end", x->rank), x->rank);
    op->outputs[0] =
        firth_list_tensor(op->w, FIRTH_INT64, 1, end > first ? end - first : 0, x->extents + first);
    return FIRTH_OK;
}

static firth_status lower_size(firth_operation *op) {
    firth_node *size = firth_hold_size(op->w, firth_size_of(op->w, op->inputs[0]));
    op->outputs[0] = firth_list_tensor(op->w, FIRTH_INT64, 0, 1, &size);
    return FIRTH_OK;
}

static firth_status give_reshaped(firth_operation *op, const firth_extents *shape) {
    const firth_tensor *x = op->inputs[0];
    bool is_same = shape->rank == x->rank;
    for (int axis = 0; is_same && axis < x->rank; axis++)
        is_same = shape->of[axis] == x->extents[axis];
    op->outputs[0] = is_same ? x : firth_reshape(op->w, x, shape->rank, shape->of);
    return FIRTH_OK;
}

/* Reshape. */

/* Unless `allowzero` is set, a 0 stands for the input's extent on that axis. A size is assumed to
 * mean itself. */
static firth_status resolve_extent(firth_operation *op, int axis, firth_node **extent) {
    firth_writer *w = op->w;
    const firth_tensor *x = op->inputs[0];
    firth_node *zero = firth_index(w->code, 0), *given = *extent;
    bool keeps_zero = firth_integer_attribute(op, "allowzero", 0);
    if (firth_is_constant(given, 0) && !keeps_zero && axis >= x->rank)
        return firth_reject(op, "the 0 on axis %d has no extent of the input to stand for", axis);
    bool copies = !keeps_zero && axis < x->rank && given != x->extents[axis];
    firth_node *means_itself = firth_at_most(w->code, firth_index(w->code, copies), given);
    if (firth_is_known_at_entry(w->code, given) &&
        firth_simplified(w, means_itself)->op != FIRTH_CONSTANT)
        return firth_assume(w, means_itself, "an extent of the new shape is not positive");
    if (copies)
        *extent = firth_hold_size(
            w, firth_select(w->pool, firth_equal(w, given, zero), x->extents[axis], given));
    return FIRTH_OK;
}

static firth_node *divide_size(firth_writer *w, firth_node *total, firth_node *part) {
    firth_node *quotient = firth_quotient(w->code, total, part);
    bool is_exact = firth_times(w->code, quotient, part) == total;
    return is_exact ? quotient : firth_divide_down(w->code, total, part);
}

/* A -1 stands for what the other extents leave. */
static firth_status infer_extent(firth_operation *op, firth_extents *shape, firth_node *total) {
    firth_writer *w = op->w;
    firth_code *c = w->code;
    firth_node *is_open[FIRTH_MAX_RANK], *stated[FIRTH_MAX_RANK] = {0};
    firth_node *one = firth_index(c, 1), *open_count = firth_index(c, 0);
    for (int axis = 0; axis < shape->rank; axis++) {
        is_open[axis] = firth_simplified(w, firth_equal(w, shape->of[axis], firth_index(c, -1)));
        stated[axis] =
            firth_hold_size(w, firth_select(w->pool, is_open[axis], one, shape->of[axis]));
        open_count = firth_plus(c, open_count, firth_convert(w->pool, FIRTH_I64, is_open[axis]));
    }
    FIRTH_TRY(firth_check(w, firth_at_most(c, open_count, one), "the new shape has -1 twice"));
    FIRTH_TRY(firth_check_extents(w, shape->rank, stated));
    firth_node *others = firth_product_of(w, shape->rank, stated);
    firth_node *rest = divide_size(w, firth_simplified(w, total), firth_simplified(w, others));
    for (int axis = 0; axis < shape->rank; axis++)
        shape->of[axis] =
            firth_hold_size(w, firth_select(w->pool, is_open[axis], rest, shape->of[axis]));
    return FIRTH_OK;
}

static firth_status lower_reshape(firth_operation *op) {
    firth_writer *w = op->w;
    const firth_tensor *x = op->inputs[0];
    firth_extents shape;
    FIRTH_TRY(firth_operand_extents(op, 1, &shape));
    firth_follow_rows(op, x, &shape);
    firth_extents given = shape;
    for (int axis = 0; axis < shape.rank; axis++)
        FIRTH_TRY(resolve_extent(op, axis, &shape.of[axis]));
    firth_node *total = firth_size_of(w, x);
    FIRTH_TRY(infer_extent(op, &shape, total));
    FIRTH_TRY(firth_check(w, firth_equal(w, total, firth_product_of(w, shape.rank, shape.of)),
                          "a tensor of shape %s cannot take the shape %s",
                          firth_show_extents(w, x->rank, x->extents),
                          firth_show_extents(w, given.rank, given.of)));
    return give_reshaped(op, &shape);
}

static firth_status lower_flatten(firth_operation *op) {
    const firth_tensor *x = op->inputs[0];
    int64_t given = firth_integer_attribute(op, "axis", 1);
    int axis = x->rank;
    if (given != x->rank) FIRTH_TRY(firth_resolve_axis(op, given, x->rank, &axis));
    firth_extents shape = {.rank = 2};
    shape.of[0] = firth_product_of(op->w, axis, x->extents);
    shape.of[1] = firth_product_of(op->w, x->rank - axis, x->extents + axis);
    return give_reshaped(op, &shape);
}

/* Axes of extent 1. */

static firth_status read_axes(firth_operation *op, firth_integers *axes) {
    if (op->opset >= 13 ? firth_has_attribute(op, "axes") : firth_operand(op, 1) != NULL)
        return firth_reject(op, "the axes are an attribute before opset 13, and then an input");
    *axes = firth_integers_attribute(op, "axes");
    return op->opset < 13 ? FIRTH_OK : firth_operand_integers(op, 1, axes);
}

static firth_status mark_axes(firth_operation *op, firth_integers axes, int rank, bool *is_marked) {
    int resolved[FIRTH_MAX_RANK];
    FIRTH_TRY(firth_resolve_axes(op, axes.count, axes.items, rank, resolved));
    for (int i = 0; i < axes.count; i++)
        is_marked[resolved[i]] = true;
    return FIRTH_OK;
}

/* A rank is fixed, so an extent that varies is taken not to be 1. */
static firth_status mark_unit_axes(firth_writer *w, const firth_tensor *x, bool *is_marked) {
    static const char text[] =
        "the rank would change, since an extent that varies is 1: name the axes";
    for (int axis = 0; axis < x->rank; axis++) {
        firth_node *is_one = firth_equal(w, x->extents[axis], firth_index(w->code, 1));
        if ((is_marked[axis] = firth_is_surely(w, is_one))) continue;
        firth_node *stays = firth_not(w->code, is_one);
        FIRTH_TRY(firth_is_known_at_entry(w->code, stays) ? firth_assume(w, stays, text)
                                                          : firth_check(w, stays, "%s", text));
    }
    return FIRTH_OK;
}

static firth_status lower_squeeze(firth_operation *op) {
    firth_writer *w = op->w;
    const firth_tensor *x = op->inputs[0];
    firth_integers axes;
    bool is_dropped[FIRTH_MAX_RANK] = {0};
    FIRTH_TRY(read_axes(op, &axes));
    FIRTH_TRY(axes.count ? mark_axes(op, axes, x->rank, is_dropped)
                         : mark_unit_axes(w, x, is_dropped));
    firth_extents shape = {0};
    for (int axis = 0; axis < x->rank; axis++) {
        if (is_dropped[axis])
            FIRTH_TRY(firth_check(w, firth_equal(w, x->extents[axis], firth_index(w->code, 1)),
                                  "axis %d of the shape %s is not 1", axis,
                                  firth_show_extents(w, x->rank, x->extents)));
        else
            shape.of[shape.rank++] = x->extents[axis];
    }
    firth_map_writer y = firth_begin_map(w, x->dtype, shape.rank, shape.of);
    firth_node *at[FIRTH_MAX_RANK] = {0};
    for (int axis = 0, kept = 0; axis < x->rank; axis++)
        at[axis] = is_dropped[axis] ? firth_index(w->code, 0) : y.at[kept++];
    op->outputs[0] = firth_end_map(w, &y, firth_at(w, x, at));
    return FIRTH_OK;
}

static firth_status lower_unsqueeze(firth_operation *op) {
    const firth_tensor *x = op->inputs[0];
    firth_integers axes;
    bool is_new[FIRTH_MAX_RANK] = {0};
    FIRTH_TRY(read_axes(op, &axes));
    if (!firth_operand(op, 1) && !firth_has_attribute(op, "axes"))
        return firth_reject(op, "the axes are missing");
    firth_extents shape = {.rank = x->rank + axes.count};
    FIRTH_TRY(firth_check_result_rank(op, shape.rank));
    FIRTH_TRY(mark_axes(op, axes, shape.rank, is_new));
    for (int axis = 0, old = 0; axis < shape.rank; axis++)
        shape.of[axis] = is_new[axis] ? firth_index(op->w->code, 1) : x->extents[old++];
    return give_reshaped(op, &shape);
}

/* Rearranging and repeating. */

static firth_status lower_transpose(firth_operation *op) {
    const firth_tensor *x = op->inputs[0];
    firth_integers given = firth_integers_attribute(op, "perm");
    int order[FIRTH_MAX_RANK] = {0};
    if (given.count && given.count != x->rank)
        return firth_reject(op, "perm has %d axes, but the input has %d", given.count, x->rank);
    for (int axis = 0; axis < x->rank; axis++)
        order[axis] = x->rank - 1 - axis;
    FIRTH_TRY(firth_resolve_axes(op, given.count, given.items, x->rank, order));
    op->outputs[0] = firth_transpose(op->w, x, order);
    return FIRTH_OK;
}

static firth_status lower_expand(firth_operation *op) {
    firth_writer *w = op->w;
    const firth_tensor *x = op->inputs[0];
    firth_extents shape;
    FIRTH_TRY(firth_operand_extents(op, 1, &shape));
    FIRTH_TRY(firth_check_extents(w, shape.rank, shape.of));
    FIRTH_TRY(firth_broadcast(w, &shape, x->rank, x->extents));
    firth_map_writer y = firth_begin_map(w, x->dtype, shape.rank, shape.of);
    op->outputs[0] = firth_end_map(w, &y, firth_at_stretched(w, x, shape.rank, y.at));
    return FIRTH_OK;
}

static firth_status lower_tile(firth_operation *op) {
    firth_writer *w = op->w;
    const firth_tensor *x = op->inputs[0];
    firth_extents repeats;
    firth_node *extents[FIRTH_MAX_RANK] = {0}, *at[FIRTH_MAX_RANK] = {0};
    FIRTH_TRY(firth_operand_extents(op, 1, &repeats));
    if (repeats.rank != x->rank)
        return firth_reject(op, "there are %d repeats for %d axes", repeats.rank, x->rank);
    FIRTH_TRY(firth_check_extents(w, repeats.rank, repeats.of));
    for (int axis = 0; axis < x->rank; axis++) {
        FIRTH_TRY(firth_check_extents(w, 2, (firth_node *[]){x->extents[axis], repeats.of[axis]}));
        extents[axis] = firth_times(w->code, x->extents[axis], repeats.of[axis]);
    }
    firth_map_writer y = firth_begin_map(w, x->dtype, x->rank, extents);
    for (int axis = 0; axis < x->rank; axis++)
        at[axis] = firth_is_constant(repeats.of[axis], 1)
                       ? y.at[axis]
                       : firth_modulo(w->code, y.at[axis], x->extents[axis]);
    op->outputs[0] = firth_end_map(w, &y, firth_at(w, x, at));
    return FIRTH_OK;
}

static firth_status read_block(firth_operation *op, firth_node **block) {
    int64_t size = firth_integer_attribute(op, "blocksize", 0);
    if (size < 1 || size > LARGEST_BLOCK)
        return firth_reject(op, "blocksize is %" PRId64 ", which is out of range", size);
    *block = firth_index(op->w->code, size);
    return firth_check_operand_rank(op, 0, 4, 4);
}

/* Splits the input into six axes, puts them in this order, and merges them into four. */
static firth_status shuffle(firth_operation *op, firth_node *const *split, const int *order,
                            firth_node *const *merged) {
    firth_writer *w = op->w;
    const firth_tensor *blocks = firth_reshape(w, op->inputs[0], 6, split);
    op->outputs[0] = firth_reshape(w, firth_transpose(w, blocks, order), 4, merged);
    return FIRTH_OK;
}

static firth_status lower_depth_to_space(firth_operation *op) {
    firth_code *c = op->w->code;
    firth_node *const *x = op->inputs[0]->extents;
    firth_node *block = NULL, *depth = NULL;
    int depth_is_outer = 0;
    FIRTH_TRY(read_block(op, &block));
    FIRTH_TRY(firth_choice_attribute(op, "mode", "DCR CRD", &depth_is_outer));
    FIRTH_TRY(
        firth_divide_evenly(op->w, x[1], firth_times(c, block, block), "the channels", &depth));
    firth_node *merged[] = {x[0], depth, firth_times(c, x[2], block), firth_times(c, x[3], block)};
    if (depth_is_outer)
        return shuffle(op, (firth_node *[]){x[0], depth, block, block, x[2], x[3]},
                       (int[]){0, 1, 4, 2, 5, 3}, merged);
    return shuffle(op, (firth_node *[]){x[0], block, block, depth, x[2], x[3]},
                   (int[]){0, 3, 4, 1, 5, 2}, merged);
}

static firth_status lower_space_to_depth(firth_operation *op) {
    firth_code *c = op->w->code;
    firth_node *const *x = op->inputs[0]->extents;
    firth_node *block = NULL, *rows = NULL, *columns = NULL;
    int depth_is_outer = 0;
    FIRTH_TRY(read_block(op, &block));
    FIRTH_TRY(firth_choice_attribute(op, "mode", "DCR CRD", &depth_is_outer));
    FIRTH_TRY(firth_divide_evenly(op->w, x[2], block, "the rows", &rows));
    FIRTH_TRY(firth_divide_evenly(op->w, x[3], block, "the columns", &columns));
    firth_node *depth = firth_times(c, x[1], firth_times(c, block, block));
    return shuffle(op, (firth_node *[]){x[0], x[1], rows, block, columns, block},
                   depth_is_outer ? (int[]){0, 1, 3, 5, 2, 4} : (int[]){0, 3, 5, 1, 2, 4},
                   (firth_node *[]){x[0], depth, rows, columns});
}

static firth_status lower_trilu(firth_operation *op) {
    firth_writer *w = op->w;
    const firth_tensor *x = op->inputs[0];
    firth_node *diagonal = firth_index(w->code, 0);
    FIRTH_TRY(firth_check_operand_rank(op, 0, 2, FIRTH_MAX_RANK));
    FIRTH_TRY(firth_operand_scalar(op, 1, &diagonal));
    firth_map_writer y = firth_begin_map(w, x->dtype, x->rank, x->extents);
    firth_node *offset = firth_minus(w->code, y.at[x->rank - 1], y.at[x->rank - 2]);
    firth_node *is_kept = firth_integer_attribute(op, "upper", 1)
                              ? firth_at_most(w->code, diagonal, offset)
                              : firth_at_most(w->code, offset, diagonal);
    firth_node *value = firth_at(w, x, y.at);
    op->outputs[0] =
        firth_end_map(w, &y, firth_select(w->pool, is_kept, value, firth_real(w, x, 0)));
    return FIRTH_OK;
}

const firth_operator firth_shape_operators[] = {
    {"DepthToSpace", lower_depth_to_space, 1, FIRTH_ANY_TYPE, "T", 1, 0},
    {"Expand", lower_expand, 8, FIRTH_ANY_TYPE, "TI", 1, 0},
    {"Flatten", lower_flatten, 1, FIRTH_ANY_TYPE, "T", 1, 0},
    {"Identity", lower_identity, 1, FIRTH_ANY_TYPE, "T", 1, 0},
    {"Reshape", lower_reshape, 1, FIRTH_ANY_TYPE, "TI", 1, 0},
    {"Shape", lower_shape, 1, FIRTH_ANY_TYPE, "T", 1, 0},
    {"Size", lower_size, 1, FIRTH_ANY_TYPE, "T", 1, 0},
    {"SpaceToDepth", lower_space_to_depth, 1, FIRTH_ANY_TYPE, "T", 1, 0},
    {"Squeeze", lower_squeeze, 1, FIRTH_ANY_TYPE, "Ti", 1, 0},
    {"Tile", lower_tile, 1, FIRTH_ANY_TYPE, "TI", 1, 0},
    {"Transpose", lower_transpose, 1, FIRTH_ANY_TYPE, "T", 1, 0},
    {"Trilu", lower_trilu, 14, FIRTH_ANY_TYPE, "Ti", 1, 0},
    {"Unsqueeze", lower_unsqueeze, 1, FIRTH_ANY_TYPE, "Ti", 1, 0},
    {0},
};
