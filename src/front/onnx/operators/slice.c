/* Operators that take parts of a tensor. */
#include "front/onnx/operators/slice.h"

#include <inttypes.h>

/* Exporters write "to the end" as some bound that is at least this. */
enum { MEANS_THE_END = 1000000000 };

firth_status firth_moved_values(firth_operation *op, const char *attribute, int index, int since,
                                firth_nodes *values) {
    if (op->opset >= since ? firth_has_attribute(op, attribute) : firth_operand(op, index) != NULL)
        return firth_reject(op, "%s is an attribute before opset %d, and then an input", attribute,
                            since);
    FIRTH_TRY(firth_operand_values(op, index, values));
    firth_integers listed = firth_integers_attribute(op, attribute);
    FIRTH_EACH (number, listed)
        FIRTH_PUSH(op->w->arena, *values, firth_index(op->w->code, *number));
    return FIRTH_OK;
}

static firth_node *clamped(firth_writer *w, firth_node *value, firth_node *low, firth_node *high) {
    firth_node *raised = firth_simplified(w, firth_binary(w->pool, FIRTH_MAX, value, low));
    return firth_hold_size(w, firth_binary(w->pool, FIRTH_MIN, raised, high));
}

firth_node *firth_tamed(firth_writer *w, firth_node *offset) {
    if (offset->op != FIRTH_CONSTANT && firth_is_known_at_entry(w->code, offset)) return offset;
    firth_node *low = firth_index(w->code, -2 * FIRTH_MOST_ELEMENTS);
    return clamped(w, offset, low, firth_index(w->code, 2 * FIRTH_MOST_ELEMENTS));
}

/* Slice. */

typedef struct stretch {
    firth_node *start, *step, *count;
} stretch;

static const firth_tensor *take(firth_writer *w, const firth_tensor *x, const stretch *axes) {
    firth_node *extents[FIRTH_MAX_RANK] = {0}, *at[FIRTH_MAX_RANK] = {0};
    for (int axis = 0; axis < x->rank; axis++)
        extents[axis] = axes[axis].count ? axes[axis].count : x->extents[axis];
    firth_map_writer y = firth_begin_map(w, x->dtype, x->rank, extents);
    for (int axis = 0; axis < x->rank; axis++) {
        const stretch *s = &axes[axis];
        at[axis] = y.at[axis];
        if (s->count)
            at[axis] = firth_plus(w->code, s->start, firth_times(w->code, s->step, at[axis]));
    }
    return firth_end_map(w, &y, firth_at(w, x, at));
}

static const firth_tensor *part_of(firth_writer *w, const firth_tensor *x, int axis,
                                   firth_node *start, firth_node *count) {
    stretch axes[FIRTH_MAX_RANK] = {{0}};
    axes[axis] = (stretch){start, firth_index(w->code, 1), count};
    return take(w, x, axes);
}

/* Assumes what lets a usual bound go unclamped: that x[1:] or x[-1:] is of an axis that is not
 * empty, and that a huge bound is past the end. */
static firth_status assume_usual(firth_writer *w, const firth_node *bound, firth_node *extent) {
    if (bound->op != FIRTH_CONSTANT || !firth_is_known_at_entry(w->code, extent)) return FIRTH_OK;
    int64_t size = bound->constant.integer < 0 ? -bound->constant.integer : bound->constant.integer;
    if (size != 1 && size < MEANS_THE_END) return FIRTH_OK;
    firth_node *amount = firth_index(w->code, size);
    firth_node *test = firth_simplified(w, size == 1 ? firth_at_most(w->code, amount, extent)
                                                     : firth_less(w->code, extent, amount));
    if (test->op == FIRTH_CONSTANT || size > FIRTH_MOST_ELEMENTS) return FIRTH_OK;
    return firth_assume(w, test, "a bound of the slice is beyond the axis");
}

static firth_node *place_bound(firth_writer *w, firth_node *bound, firth_node *extent,
                               firth_node *low, firth_node *high) {
    if (bound->op == FIRTH_CONSTANT && bound->constant.integer > FIRTH_MOST_ELEMENTS) return high;
    if (bound->op == FIRTH_CONSTANT && bound->constant.integer < -FIRTH_MOST_ELEMENTS)
        return clamped(w, low, low, high);
    return clamped(w, firth_from_end(w, bound, extent), low, high);
}

static firth_status measure(firth_writer *w, firth_node *extent, firth_node *end, stretch *s) {
    firth_code *c = w->code;
    firth_node *zero = firth_index(c, 0);
    FIRTH_TRY(firth_check(w, firth_not(c, firth_equal(w, s->step, zero)), "a step is 0"));
    FIRTH_TRY(assume_usual(w, s->start, extent));
    FIRTH_TRY(assume_usual(w, end, extent));
    firth_node *goes_back = firth_simplified(w, firth_less(c, s->step, zero));
    firth_node *low = firth_scale(c, firth_convert(w->pool, FIRTH_I64, goes_back), -1);
    firth_node *high = firth_plus(c, extent, low);
    s->start = place_bound(w, s->start, extent, zero, high);
    firth_node *span = firth_minus(c, place_bound(w, end, extent, low, high), s->start);
    span = firth_select(w->pool, goes_back, firth_scale(c, span, -1), span);
    firth_node *stride = firth_select(w->pool, goes_back, firth_scale(c, s->step, -1), s->step);
    s->count = firth_hold_size(w, firth_greatest(c, firth_divide_up(c, span, stride), zero));
    return FIRTH_OK;
}

static firth_status read_slice_axes(firth_operation *op, int count, int *axes) {
    firth_integers given = firth_integers_attribute(op, "axes");
    if (op->opset >= 10) FIRTH_TRY(firth_operand_integers(op, 3, &given));
    if (given.count && given.count != count)
        return firth_reject(op, "there are %d axes for %d starts", given.count, count);
    while (given.count < count)
        FIRTH_PUSH(op->w->arena, given, given.count);
    return firth_resolve_axes(op, count, given.items, op->inputs[0]->rank, axes);
}

static firth_status lower_slice(firth_operation *op) {
    firth_writer *w = op->w;
    const firth_tensor *x = op->inputs[0];
    firth_nodes starts, ends, steps;
    int axes[FIRTH_MAX_RANK] = {0};
    FIRTH_TRY(firth_moved_values(op, "starts", 1, 10, &starts));
    FIRTH_TRY(firth_moved_values(op, "ends", 2, 10, &ends));
    FIRTH_TRY(firth_operand_values(op, 4, &steps));
    if (!firth_operand(op, 1) && !firth_has_attribute(op, "starts"))
        return firth_reject(op, "the starts are missing");
    if (ends.count != starts.count || (steps.count && steps.count != starts.count))
        return firth_reject(op, "the numbers of starts, ends and steps differ");
    FIRTH_TRY(read_slice_axes(op, starts.count, axes));
    stretch stretches[FIRTH_MAX_RANK] = {{0}};
    for (int i = 0; i < starts.count; i++) {
        stretch *s = &stretches[axes[i]];
        s->start = firth_tamed(w, starts.items[i]);
        s->step = steps.count ? firth_tamed(w, steps.items[i]) : firth_index(w->code, 1);
        FIRTH_TRY(measure(w, x->extents[axes[i]], firth_tamed(w, ends.items[i]), s));
    }
    op->outputs[0] = take(w, x, stretches);
    return FIRTH_OK;
}

/* Split. */

firth_status firth_split_into(firth_operation *op, int axis, firth_nodes lengths,
                              const firth_tensor **parts) {
    firth_writer *w = op->w;
    const firth_tensor *x = op->inputs[0];
    firth_node **starts = FIRTH_NEW_ARRAY(w->arena, firth_node *, lengths.count + 1);
    starts[0] = firth_index(w->code, 0);
    for (int i = 0; i < lengths.count; i++) {
        FIRTH_TRY(firth_check_extents(w, 1, &lengths.items[i]));
        starts[i + 1] = firth_hold_size(w, firth_plus(w->code, starts[i], lengths.items[i]));
        if (!firth_is_known_at_entry(w->code, starts[i + 1]) || starts[i + 1]->op == FIRTH_CONSTANT)
            FIRTH_TRY(firth_check_extents(w, 1, &starts[i + 1]));
    }
    FIRTH_TRY(firth_check_equal(w, starts[lengths.count], x->extents[axis],
                                "the sum of the parts and the extent of the axis"));
    for (int i = 0; i < lengths.count; i++)
        parts[i] = part_of(w, x, axis, starts[i], lengths.items[i]);
    return FIRTH_OK;
}

/* Since opset 18, the last part may be smaller. */
static firth_status equal_lengths(firth_operation *op, firth_node *extent, firth_nodes *lengths) {
    firth_writer *w = op->w;
    int64_t count = firth_integer_attribute(op, "num_outputs", op->output_count);
    if (count != op->output_count)
        return firth_reject(op, "num_outputs is %" PRId64 ", but there are %d outputs", count,
                            op->output_count);
    firth_node *length =
        firth_hold_size(w, firth_divide_up(w->code, extent, firth_index(w->code, count)));
    while (lengths->count < count)
        FIRTH_PUSH(w->arena, *lengths, length);
    if (op->opset >= 18 && count)
        lengths->items[count - 1] =
            firth_minus(w->code, extent, firth_scale(w->code, length, count - 1));
    return FIRTH_OK;
}

static firth_status lower_split(firth_operation *op) {
    const firth_tensor *x = op->inputs[0];
    int axis = 0;
    firth_nodes lengths;
    FIRTH_TRY(firth_resolve_axis(op, firth_integer_attribute(op, "axis", 0), x->rank, &axis));
    FIRTH_TRY(firth_moved_values(op, "split", 1, 13, &lengths));
    if (!lengths.count) FIRTH_TRY(equal_lengths(op, x->extents[axis], &lengths));
    if (lengths.count != op->output_count)
        return firth_reject(op, "there are %d lengths for %d outputs", lengths.count,
                            op->output_count);
    return firth_split_into(op, axis, lengths, op->outputs);
}

/* ReverseSequence. */

static firth_status lower_reverse_sequence(firth_operation *op) {
    firth_writer *w = op->w;
    const firth_tensor *x = op->inputs[0], *lengths = op->inputs[1];
    int64_t batch = firth_integer_attribute(op, "batch_axis", 1);
    int64_t time = firth_integer_attribute(op, "time_axis", 0);
    if ((batch != 0 && batch != 1) || time != 1 - batch)
        return firth_reject(op, "batch_axis and time_axis must be 0 and 1, in either order");
    FIRTH_TRY(firth_check_operand_rank(op, 0, 2, FIRTH_MAX_RANK));
    FIRTH_TRY(firth_check_operand_rank(op, 1, 1, 1));
    FIRTH_TRY(firth_check_equal(w, lengths->extents[0], x->extents[batch],
                                "the number of lengths and the batch"));
    FIRTH_TRY(firth_check_range(w, lengths, firth_offset(w->code, x->extents[time], 1), NULL,
                                "a length"));
    firth_map_writer y = firth_begin_map(w, x->dtype, x->rank, x->extents), source = y;
    firth_node *length = firth_convert(w->pool, FIRTH_I64, FIRTH_AT(w, lengths, y.at[batch]));
    firth_node *mirrored = firth_offset(w->code, firth_minus(w->code, length, y.at[time]), -1);
    source.at[time] =
        firth_select(w->pool, firth_less(w->code, y.at[time], length), mirrored, y.at[time]);
    op->outputs[0] = firth_end_map(w, &y, firth_at(w, x, source.at));
    return FIRTH_OK;
}

const firth_operator firth_slice_operators[] = {
    {"ReverseSequence", lower_reverse_sequence, 10, FIRTH_ANY_TYPE, "TI", 1, 0},
    {"Slice", lower_slice, 1, FIRTH_ANY_TYPE, "Tiiii", 1, 0},
    {"Split", lower_split, 1, FIRTH_ANY_TYPE, "Ti", -1, 0},
    {0},
};
