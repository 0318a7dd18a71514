/* Concat. */
#include "front/onnx/operators/slice.h"

typedef struct joiner {
    firth_writer *w;
    int axis;
    FIRTH_LIST(const firth_tensor *) parts; /* without those that are surely empty */
    firth_nodes starts;
    firth_map_writer y;
    firth_node *value;
} joiner;

static void read_from_parts(joiner *j, int first, int end) {
    firth_writer *w = j->w;
    if (end - first == 1) {
        firth_map_writer inner = j->y;
        inner.at[j->axis] = firth_minus(w->code, inner.at[j->axis], j->starts.items[first]);
        const firth_tensor *part = j->parts.items[first];
        if (firth_is_constant(part->extents[j->axis], 1))
            inner.at[j->axis] = firth_index(w->code, 0);
        firth_set(w, j->value, firth_at(w, part, inner.at));
        return;
    }
    int middle = (first + end) / 2;
    firth_begin_when(w, firth_less(w->code, j->y.at[j->axis], j->starts.items[middle]));
    read_from_parts(j, first, middle);
    firth_begin_otherwise(w);
    read_from_parts(j, middle, end);
    firth_end(w);
}

/* One map would be too large for the passes, which look at it again for each part. */
static const firth_tensor *copy_parts(const joiner *j, const firth_tensor *like) {
    firth_writer *w = j->w;
    const firth_tensor *y = firth_new_tensor(w, like->dtype, like->rank, like->extents);
    for (int i = 0; i < j->parts.count; i++) {
        const firth_tensor *part = j->parts.items[i];
        firth_node *at[FIRTH_MAX_RANK];
        firth_begin_loops(w, part->rank, part->extents, at);
        firth_node *value = firth_at(w, part, at);
        at[j->axis] = firth_plus(w->code, j->starts.items[i], at[j->axis]);
        firth_set(w, firth_at(w, y, at), value);
        firth_end_loops(w, part->rank);
    }
    return y;
}

static firth_status check_fits(firth_operation *op, const firth_tensor *first,
                               const firth_tensor *part, int joined) {
    if (part->rank != first->rank || part->dtype != first->dtype)
        return firth_reject(op, "the parts differ in type or rank: %s and %s",
                            firth_show_extents(op->w, first->rank, first->extents),
                            firth_show_extents(op->w, part->rank, part->extents));
    for (int axis = 0; axis < first->rank; axis++)
        if (axis != joined)
            FIRTH_TRY(firth_check_equal(op->w, first->extents[axis], part->extents[axis],
                                        "the extents of an axis that is not joined"));
    return FIRTH_OK;
}

firth_status firth_concatenate(firth_operation *op, int count, const firth_tensor *const *parts,
                               int64_t axis) {
    firth_writer *w = op->w;
    joiner j = {.w = w};
    firth_tensor whole = *parts[0];
    FIRTH_TRY(firth_resolve_axis(op, axis, whole.rank, &j.axis));
    firth_node **length = &whole.extents[j.axis];
    *length = firth_index(w->code, 0);
    for (int i = 0; i < count; i++) {
        FIRTH_TRY(check_fits(op, parts[0], parts[i], j.axis));
        if (firth_is_constant(parts[i]->extents[j.axis], 0)) continue;
        FIRTH_PUSH(w->arena, j.parts, parts[i]);
        FIRTH_PUSH(w->arena, j.starts, *length);
        *length = firth_hold_size(w, firth_plus(w->code, *length, parts[i]->extents[j.axis]));
    }
    op->outputs[0] = j.parts.count ? j.parts.items[0] : parts[0];
    if (j.parts.count > FIRTH_MOST_KNOWN) op->outputs[0] = copy_parts(&j, &whole);
    if (j.parts.count < 2 || j.parts.count > FIRTH_MOST_KNOWN) return FIRTH_OK;
    j.y = firth_begin_map(w, whole.dtype, whole.rank, whole.extents);
    j.value = firth_let(w, firth_real(w, &whole, 0));
    read_from_parts(&j, 0, j.parts.count);
    op->outputs[0] = firth_end_map(w, &j.y, j.value);
    return FIRTH_OK;
}

static firth_status lower_concat(firth_operation *op) {
    if (!firth_has_attribute(op, "axis")) return firth_reject(op, "the attribute axis is missing");
    return firth_concatenate(op, op->input_count, op->inputs,
                             firth_integer_attribute(op, "axis", 0));
}

const firth_operator firth_concat_operators[] = {
    {"Concat", lower_concat, 1, FIRTH_ANY_TYPE, "T*", 1, 0},
    {0},
};
