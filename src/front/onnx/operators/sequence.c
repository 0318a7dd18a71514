/* PyTorch exports split, chunk and unbind as a sequence that is read at constant positions. Such a
 * sequence is only a list of tensors, and is gone once the model is imported. */
#include "front/onnx/operators/slice.h"

#include <inttypes.h>

/* A length that is not a constant needs checks and sizes of its own. */
enum { LONGEST_SEQUENCE = 1 << 14, MOST_VARYING_LENGTHS = 1 << 10 };

static firth_status check_count(firth_operation *op, int64_t count) {
    if (count <= LONGEST_SEQUENCE) return FIRTH_OK;
    return firth_refuse(op, "a sequence may hold at most %d tensors", LONGEST_SEQUENCE);
}

static firth_status give_sequence(firth_operation *op, int count, const firth_tensor **items) {
    firth_tensor *sequence = FIRTH_NEW(op->w->arena, firth_tensor);
    *sequence = (firth_tensor){op->inputs[0]->dtype, .items = items, .item_count = count};
    op->outputs[0] = sequence;
    return FIRTH_OK;
}

static firth_status lower_sequence_construct(firth_operation *op) {
    FIRTH_TRY(check_count(op, op->input_count));
    return give_sequence(op, op->input_count, op->inputs);
}

/* Parts of one length, and a last one that may be shorter. */
static firth_status chunk_lengths(firth_operation *op, firth_node *extent, firth_nodes *lengths) {
    firth_writer *w = op->w;
    firth_code *c = w->code;
    firth_node *length = firth_index(c, 1);
    int64_t count = 0;
    FIRTH_TRY(firth_operand_scalar(op, 1, &length));
    length = firth_tamed(w, length);
    FIRTH_TRY(firth_check(w, firth_less(c, firth_index(c, 0), length), "the parts have no length"));
    FIRTH_TRY(firth_fixed_size(op, firth_divide_up(c, extent, length), &count));
    FIRTH_TRY(check_count(op, count));
    for (int64_t i = 0; i < count; i++)
        FIRTH_PUSH(w->arena, *lengths,
                   i + 1 < count ? length : firth_minus(c, extent, firth_scale(c, length, i)));
    return FIRTH_OK;
}

static firth_status listed_lengths(firth_operation *op, firth_nodes *lengths) {
    int64_t count = 0;
    FIRTH_TRY(firth_check_operand_rank(op, 1, 1, 1));
    FIRTH_TRY(firth_fixed_size(op, op->inputs[1]->extents[0], &count));
    FIRTH_TRY(check_count(op, count));
    FIRTH_TRY(firth_operand_values(op, 1, lengths));
    int varying = 0;
    FIRTH_EACH (length, *lengths)
        varying += (*length)->op != FIRTH_CONSTANT;
    if (varying <= MOST_VARYING_LENGTHS) return FIRTH_OK;
    return firth_refuse(op, "at most %d of a sequence's lengths may vary", MOST_VARYING_LENGTHS);
}

static firth_status lower_split_to_sequence(firth_operation *op) {
    const firth_tensor *x = op->inputs[0], *split = firth_operand(op, 1);
    firth_nodes lengths = {0};
    int axis = 0;
    FIRTH_TRY(firth_resolve_axis(op, firth_integer_attribute(op, "axis", 0), x->rank, &axis));
    FIRTH_TRY(split && split->rank ? listed_lengths(op, &lengths)
                                   : chunk_lengths(op, x->extents[axis], &lengths));
    const firth_tensor **parts = FIRTH_NEW_ARRAY(op->w->arena, const firth_tensor *, lengths.count);
    FIRTH_TRY(firth_split_into(op, axis, lengths, parts));
    firth_extents squeezed = firth_removing(x->rank, x->extents, axis);
    bool keeps_axis = split || firth_integer_attribute(op, "keepdims", 1);
    for (int i = 0; !keeps_axis && i < lengths.count; i++)
        parts[i] = firth_reshape(op->w, parts[i], squeezed.rank, squeezed.of);
    return give_sequence(op, lengths.count, parts);
}

static firth_status lower_sequence_length(firth_operation *op) {
    firth_node *count = firth_index(op->w->code, op->inputs[0]->item_count);
    op->outputs[0] = firth_list_tensor(op->w, FIRTH_INT64, 0, 1, &count);
    return FIRTH_OK;
}

static firth_status lower_sequence_at(firth_operation *op) {
    const firth_tensor *sequence = op->inputs[0];
    firth_node *given = NULL;
    int64_t position = 0, count = sequence->item_count;
    FIRTH_TRY(firth_operand_scalar(op, 1, &given));
    FIRTH_TRY(firth_fixed_size(op, given, &position));
    if (position < -count || position >= count)
        return firth_reject(op, "there is no position %" PRId64 " in a sequence of %" PRId64,
                            position, count);
    op->outputs[0] = sequence->items[position < 0 ? position + count : position];
    return FIRTH_OK;
}

static firth_status add_axis(firth_operation *op, int64_t given, const firth_tensor **t) {

    int rank = (*t)->rank + 1, added = 0;
    FIRTH_TRY(firth_check_result_rank(op, rank));
    FIRTH_TRY(firth_resolve_axis(op, given, rank, &added));
    firth_extents shape =
        firth_inserting((*t)->rank, (*t)->extents, added, firth_index(op->w->code, 1));
    *t = firth_reshape(op->w, *t, rank, shape.of);
    return FIRTH_OK;
}

static firth_status lower_concat_from_sequence(firth_operation *op) {
    int count = op->inputs[0]->item_count;
    int64_t axis = firth_integer_attribute(op, "axis", 0);
    if (!firth_has_attribute(op, "axis")) return firth_reject(op, "the attribute axis is missing");
    if (!count) return firth_reject(op, "the sequence is empty");
    const firth_tensor **parts = (const firth_tensor **)firth_duplicate(
        op->w->arena, (const void *)op->inputs[0]->items, (size_t)count, sizeof *parts);
    for (int i = 0; firth_integer_attribute(op, "new_axis", 0) && i < count; i++)
        FIRTH_TRY(add_axis(op, axis, &parts[i]));
    return firth_concatenate(op, count, parts, axis);
}

const firth_operator firth_sequence_operators[] = {
    {"ConcatFromSequence", lower_concat_from_sequence, 11, FIRTH_ANY_TYPE, "S", 1, 0},
    {"SequenceAt", lower_sequence_at, 11, FIRTH_ANY_TYPE, "SI", 1, 0},
    {"SequenceConstruct", lower_sequence_construct, 11, FIRTH_ANY_TYPE, "T*", 1, 0},
    {"SequenceLength", lower_sequence_length, 11, FIRTH_ANY_TYPE, "S", 1, 0},
    {"SplitToSequence", lower_split_to_sequence, 11, FIRTH_ANY_TYPE, "Ti", 1, 0},
    {0},
};
