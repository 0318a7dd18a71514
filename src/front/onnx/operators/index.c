/* Operators that read or write at indices that are data. All indices are checked first, so the
 * nests that use them have no branches. */
#include "front/onnx/nodes/operator.h"

static firth_node *index_at(firth_writer *w, const firth_tensor *indices, firth_node *const *at,
                            firth_node *extent) {
    return firth_from_end(w, firth_at(w, indices, at), extent);
}

static firth_status axis_attribute(firth_operation *op, int *axis) {
    int64_t given = firth_integer_attribute(op, "axis", 0);
    return firth_resolve_axis(op, given, op->inputs[0]->rank, axis);
}

/* The slices of `x` along an axis, at indices that are known to be in range. */
static const firth_tensor *take(firth_writer *w, const firth_tensor *x, int axis,
                                const firth_tensor *indices) {
    int after = x->rank - axis - 1;
    firth_node *extents[FIRTH_MAX_RANK], *from[FIRTH_MAX_RANK];
    firth_node **end = firth_put_nodes(extents, x->extents, axis);
    end = firth_put_nodes(end, indices->extents, indices->rank);
    firth_put_nodes(end, x->extents + axis + 1, after);

    firth_map_writer y = firth_begin_map(w, x->dtype, axis + indices->rank + after, extents);
    *firth_put_nodes(from, y.at, axis) = index_at(w, indices, y.at + axis, x->extents[axis]);
    firth_put_nodes(from + axis + 1, y.at + axis + indices->rank, after);
    return firth_end_map(w, &y, firth_at(w, x, from));
}

static firth_status lower_gather(firth_operation *op) {
    const firth_tensor *x = op->inputs[0], *indices = op->inputs[1];
    int axis;
    FIRTH_TRY(axis_attribute(op, &axis));
    FIRTH_TRY(firth_check_result_rank(op, x->rank - 1 + indices->rank));
    FIRTH_TRY(firth_check_indices(op->w, indices, x->extents[axis]));
    op->outputs[0] = take(op->w, x, axis, indices);
    return FIRTH_OK;
}

/* Which element of the data each position of a gather's result, or a scatter's updates, stands
 * for. */
typedef struct addressing {
    const firth_tensor *data;
    firth_extents shape;                         /* of the positions */
    const firth_tensor *indices[FIRTH_MAX_RANK]; /* for each axis of the data that has them */
    int source[FIRTH_MAX_RANK];                  /* for the others, the axis of the position */
} addressing;

static firth_extents locate(firth_writer *w, const addressing *a, firth_node *const *position) {
    firth_extents at = {.rank = a->data->rank};
    for (int axis = 0; axis < at.rank; axis++)
        at.of[axis] = a->indices[axis]
                          ? index_at(w, a->indices[axis], position, a->data->extents[axis])
                          : position[a->source[axis]];
    return at;
}

static firth_status address_elements(firth_operation *op, addressing *a) {
    firth_writer *w = op->w;
    const firth_tensor *data = op->inputs[0], *indices = op->inputs[1];
    int chosen;
    FIRTH_TRY(axis_attribute(op, &chosen));
    FIRTH_TRY(firth_check_operand_rank(op, 1, data->rank, data->rank));
    *a = (addressing){.data = data, .shape.rank = data->rank};
    a->indices[chosen] = indices;
    for (int axis = 0; axis < data->rank; axis++) {
        a->shape.of[axis] = indices->extents[axis];
        a->source[axis] = axis;
        if (axis != chosen)
            FIRTH_TRY(firth_check(w, firth_at_most(w->code, a->shape.of[axis], data->extents[axis]),
                                  "axis %d of the indices is longer than the data's", axis));
    }
    return firth_check_indices(w, indices, data->extents[chosen]);
}

/* tuples[..., which] */
static const firth_tensor *coordinate(firth_writer *w, const firth_tensor *tuples, int which) {
    firth_map_writer column = firth_begin_map(w, tuples->dtype, tuples->rank - 1, tuples->extents);
    firth_extents at =
        firth_inserting(tuples->rank - 1, column.at, tuples->rank - 1, firth_index(w->code, which));
    return firth_end_map(w, &column, firth_at(w, tuples, at.of));
}

static firth_status measure_tuples(firth_operation *op, int64_t batch, int64_t *length) {
    const firth_tensor *data = op->inputs[0], *tuples = op->inputs[1];
    FIRTH_TRY(firth_check_operand_rank(op, 1, 1, FIRTH_MAX_RANK));
    if (batch < 0 || batch >= tuples->rank || batch > data->rank)
        return firth_reject(op, "batch_dims must be below the ranks of the data and the indices");
    FIRTH_TRY(firth_fixed_size(op, tuples->extents[tuples->rank - 1], length));
    if (*length > data->rank - batch)
        return firth_reject(op,
                            "each index has %lld coordinates, but the data has %d axes to index",
                            (long long)*length, data->rank - (int)batch);
    return firth_check_result_rank(op, tuples->rank - 1 + data->rank - (int)(batch + *length));
}

static firth_status address_tuples(firth_operation *op, addressing *a) {
    firth_writer *w = op->w;
    const firth_tensor *data = op->inputs[0], *tuples = op->inputs[1];
    int64_t batch = firth_integer_attribute(op, "batch_dims", 0), length;
    FIRTH_TRY(measure_tuples(op, batch, &length));
    *a = (addressing){.data = data, .shape.rank = tuples->rank - 1};
    firth_put_nodes(a->shape.of, tuples->extents, a->shape.rank);
    for (int axis = 0; axis < data->rank; axis++) {
        if (axis < batch) {
            a->source[axis] = axis;
            FIRTH_TRY(firth_check_equal(w, data->extents[axis], tuples->extents[axis],
                                        "the batch axes of the data and the indices"));
        } else if (axis < batch + length) {
            a->indices[axis] = coordinate(w, tuples, axis - (int)batch);
            FIRTH_TRY(firth_check_indices(w, a->indices[axis], data->extents[axis]));
        } else {
            a->source[axis] = a->shape.rank;
            a->shape.of[a->shape.rank++] = data->extents[axis];
        }
    }
    return FIRTH_OK;
}

enum { BY_ELEMENTS, BY_TUPLES };

static firth_status address(firth_operation *op, addressing *a) {
    return op->kind->variant == BY_TUPLES ? address_tuples(op, a) : address_elements(op, a);
}

static firth_status lower_addressed_gather(firth_operation *op) {
    firth_writer *w = op->w;
    addressing a;
    FIRTH_TRY(address(op, &a));
    firth_map_writer y = firth_begin_map(w, a.data->dtype, a.shape.rank, a.shape.of);
    op->outputs[0] = firth_end_map(w, &y, firth_at(w, a.data, locate(w, &a, y.at).of));
    return FIRTH_OK;
}

/* Scatters. */

typedef enum reduction { REPLACE, ADD, MULTIPLY, GREATEST, LEAST, MEAN } reduction;

static firth_node *merge(firth_writer *w, reduction how, firth_node *old, firth_node *update) {
    if (how == REPLACE) return update;
    if (old->type == FIRTH_BOOL)
        return (how == ADD || how == GREATEST ? firth_either : firth_both)(w->code, old, update);
    if (how == ADD) return firth_add(w, old, update);
    if (how == MULTIPLY) return firth_mul(w, old, update);
    firth_node *wins = firth_below(w, how == LEAST ? update : old, how == LEAST ? old : update);
    firth_node *is_nan = firth_not_a_number(w, update);
    return firth_select(w->pool, firth_either(w->code, wins, is_nan), update, old);
}

static const firth_tensor *scatter_in_place(firth_writer *w, const addressing *a,
                                            const firth_tensor *updates, reduction how) {
    const firth_tensor *y = firth_copy_tensor(w, a->data);
    firth_node *at[FIRTH_MAX_RANK];
    firth_begin_loops(w, a->shape.rank, a->shape.of, at);
    firth_node *target = firth_at(w, y, locate(w, a, at).of);
    firth_set(w, target, merge(w, how, target, firth_at(w, updates, at)));
    firth_end_loops(w, a->shape.rank);
    return y;
}

static firth_extents unflatten(firth_writer *w, const firth_tensor *t, int64_t position) {
    return firth_subscripts_of(w->code, t->rank, t->extents, firth_index(w->code, position));
}

/* As a map in which each element looks at every update, so that shape arithmetic still folds. */
static const firth_tensor *scatter_known(firth_writer *w, const addressing *a,
                                         const firth_tensor *updates, reduction how) {
    firth_map_writer y = firth_begin_map(w, a->data->dtype, a->data->rank, a->data->extents);
    firth_node *value = firth_at(w, a->data, y.at);
    for (int64_t i = 0; i < firth_size_of(w, updates)->constant.integer; i++) {
        firth_extents position = unflatten(w, updates, i), target = locate(w, a, position.of);
        firth_node *is_here = firth_truth(w->code, true);
        for (int axis = 0; axis < target.rank; axis++)
            is_here = firth_both(w->code, is_here, firth_equal(w, y.at[axis], target.of[axis]));
        firth_node *merged = merge(w, how, value, firth_at(w, updates, position.of));
        value = firth_select(w->pool, is_here, merged, value);
    }
    return firth_end_map(w, &y, value);
}

static firth_status lower_scatter(firth_operation *op) {
    firth_writer *w = op->w;
    const firth_tensor *updates = op->inputs[2];
    int how;
    addressing a;
    FIRTH_TRY(firth_choice_attribute(op, "reduction", "none add mul max min mean", &how));
    if (how == MEAN) return firth_refuse(op, "the reduction mean is not supported");
    FIRTH_TRY(address(op, &a));
    FIRTH_TRY(firth_check_operand_rank(op, 2, a.shape.rank, a.shape.rank));
    for (int axis = 0; axis < updates->rank; axis++)
        FIRTH_TRY(firth_check_equal(w, updates->extents[axis], a.shape.of[axis],
                                    "the extents of the updates and of what they replace"));
    bool is_known = a.data->known && op->inputs[1]->known && updates->known && how == REPLACE;
    op->outputs[0] = (is_known ? scatter_known : scatter_in_place)(w, &a, updates, (reduction)how);
    return FIRTH_OK;
}

/* Results whose size is data. */

static firth_node *is_set(firth_writer *w, const firth_tensor *t, firth_node *const *at) {
    firth_node *value = firth_at(w, t, at);
    return firth_binary(w->pool, FIRTH_NE, value, firth_like(w, value, 0));
}

/* A constant if the elements are. */
static firth_node *count_set(firth_writer *w, const firth_tensor *t) {
    firth_node *at[FIRTH_MAX_RANK], *count = firth_index(w->code, 0);
    if (t->known) {
        for (int64_t i = 0; i < firth_size_of(w, t)->constant.integer; i++) {
            firth_node *term =
                firth_convert(w->pool, FIRTH_I64, is_set(w, t, unflatten(w, t, i).of));
            count = firth_plus(w->code, count, term);
        }
        return firth_hold_size(w, count);
    }
    count = firth_let(w, count);
    firth_begin_loops(w, t->rank, t->extents, at);
    firth_accumulate(w, FIRTH_SUM, count, firth_convert(w->pool, FIRTH_I64, is_set(w, t, at)));
    firth_end_loops(w, t->rank);
    return firth_hold_size(w, count);
}

static const firth_tensor *find_set(firth_writer *w, const firth_tensor *t) {
    firth_node *extents[] = {firth_index(w->code, t->rank), count_set(w, t)}, *at[FIRTH_MAX_RANK];
    const firth_tensor *places = firth_new_tensor(w, FIRTH_INT64, 2, extents);
    firth_node *found = firth_let(w, firth_index(w->code, 0));
    firth_begin_loops(w, t->rank, t->extents, at);
    firth_begin_when(w, is_set(w, t, at));
    for (int axis = 0; axis < t->rank; axis++)
        firth_set(w, FIRTH_AT(w, places, firth_index(w->code, axis), found), at[axis]);
    firth_increment(w, found);
    firth_end(w);
    firth_end_loops(w, t->rank);
    return places;
}

static firth_status lower_non_zero(firth_operation *op) {
    op->outputs[0] = find_set(op->w, op->inputs[0]);
    return FIRTH_OK;
}

static firth_status lower_compress(firth_operation *op) {
    firth_writer *w = op->w;
    const firth_tensor *x = op->inputs[0];
    int axis = 0;
    FIRTH_TRY(firth_check_operand_rank(op, 1, 1, 1));
    if (firth_has_attribute(op, "axis"))
        FIRTH_TRY(axis_attribute(op, &axis));
    else
        x = firth_reshape(w, x, 1, (firth_node *[]){firth_size_of(w, x)});

    /* Whatever lies past the end of either the axis or the condition is left out. */
    firth_node *length = firth_least(w->code, x->extents[axis], op->inputs[1]->extents[0]);
    firth_map_writer kept = firth_begin_map(w, FIRTH_BOOLEAN, 1, &length);
    const firth_tensor *places =
        find_set(w, firth_end_map(w, &kept, firth_at(w, op->inputs[1], kept.at)));
    op->outputs[0] = take(w, x, axis, firth_reshape(w, places, 1, &places->extents[1]));
    return FIRTH_OK;
}

const firth_operator firth_index_operators[] = {
    {"Compress", lower_compress, 9, FIRTH_ANY_TYPE, "TB", 1, 0},
    {"Gather", lower_gather, 1, FIRTH_ANY_TYPE, "TI", 1, 0},
    {"GatherElements", lower_addressed_gather, 11, FIRTH_ANY_TYPE, "TI", 1, BY_ELEMENTS},
    {"GatherND", lower_addressed_gather, 11, FIRTH_ANY_TYPE, "TI", 1, BY_TUPLES},
    {"NonZero", lower_non_zero, 9, FIRTH_ANY_TYPE, "T", 1, 0},
    {"Scatter", lower_scatter, 9, FIRTH_ANY_TYPE, "TIT", 1, BY_ELEMENTS},
    {"ScatterElements", lower_scatter, 11, FIRTH_ANY_TYPE, "TIT", 1, BY_ELEMENTS},
    {"ScatterND", lower_scatter, 11, FIRTH_ANY_TYPE, "TIT", 1, BY_TUPLES},
    {0},
};
