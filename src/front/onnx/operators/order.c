/* TopK and Unique. */
#include "front/onnx/operators/heap.h"

/* TopK. */

static firth_status read_k(firth_operation *op, firth_node *length, firth_node **k) {
    firth_code *c = op->w->code;
    if (op->opset >= 10)
        FIRTH_TRY(firth_required_scalar(op, 1, k));
    else
        *k = firth_index(c, firth_integer_attribute(op, "k", -1));
    firth_node *fits =
        firth_both(c, firth_at_most(c, firth_index(c, 0), *k), firth_at_most(c, *k, length));
    return firth_check(op->w, fits, "k must be between 0 and the length of the axis");
}

static firth_status lower_top_k(firth_operation *op) {
    firth_writer *w = op->w;
    const firth_tensor *x = op->inputs[0];
    int axis;
    firth_node *k, *at[FIRTH_MAX_RANK];
    FIRTH_TRY(firth_resolve_axis(op, firth_integer_attribute(op, "axis", -1), x->rank, &axis));
    FIRTH_TRY(read_k(op, x->extents[axis], &k));
    firth_extents shape = firth_replacing(x->rank, x->extents, axis, k);
    const firth_tensor *numbers = firth_new_tensor(w, FIRTH_INT64, x->rank, shape.of);

    firth_begin_loops(w, x->rank - 1, firth_removing(x->rank, x->extents, axis).of, at);
    firth_extents row = firth_inserting(x->rank - 1, at, axis, NULL);
    bool descends = firth_integer_attribute(op, "largest", 1);
    firth_select_first(&(firth_heap){w, numbers, x, row.of, axis, descends, firth_element_precedes},
                       k, x->extents[axis]);
    firth_end_loops(w, x->rank - 1);

    firth_map_writer y = firth_begin_map(w, x->dtype, x->rank, shape.of);
    firth_extents from = firth_replacing(x->rank, y.at, axis, firth_at(w, numbers, y.at));
    op->outputs[0] = firth_end_map(w, &y, firth_at(w, x, from.of));
    op->outputs[1] = numbers;
    return FIRTH_OK;
}

/* Unique. The items are the slices of the keys along the heap's axis. */

/* Negative, zero or positive, by the first elements that differ. */
static firth_node *compare_slices(const firth_heap *h, firth_node *a, firth_node *b) {
    firth_writer *w = h->w;
    const firth_tensor *x = h->keys;
    firth_node *at[FIRTH_MAX_RANK], *zero = firth_index(w->code, 0), *sign = firth_let(w, zero);
    firth_begin_loops(w, x->rank - 1, firth_removing(x->rank, x->extents, h->axis).of, at);
    firth_node *left = firth_at(w, x, firth_inserting(x->rank - 1, at, h->axis, a).of);
    firth_node *right = firth_at(w, x, firth_inserting(x->rank - 1, at, h->axis, b).of);
    firth_node *here =
        firth_select(w->pool, firth_sorts_before(w, left, right), firth_index(w->code, -1),
                     firth_convert(w->pool, FIRTH_I64, firth_sorts_before(w, right, left)));
    firth_set(w, sign, firth_select(w->pool, firth_equal(w, sign, zero), here, sign));
    firth_end_loops(w, x->rank - 1);
    return sign;
}

static firth_node *slice_precedes(const firth_heap *h, firth_node *a, firth_node *b) {
    firth_code *c = h->w->code;
    return firth_less(c, compare_slices(h, a, b),
                      firth_convert(c->pool, FIRTH_I64, firth_less(c, a, b)));
}

/* For each item, the first one that equals it. The heap is sorted. */
static const firth_tensor *find_leaders(const firth_heap *h, firth_node **leader_count) {
    firth_writer *w = h->w;
    firth_node *zero = firth_index(w->code, 0);
    const firth_tensor *leaders = firth_new_tensor(w, FIRTH_INT64, 1, h->numbers->extents);
    firth_node *count = firth_let(w, zero), *leader = firth_let(w, zero);
    firth_node *place = firth_begin_for(w, h->numbers->extents[0]),
               *item = firth_heap_slot(h, place);
    firth_node *differs = firth_binary(w->pool, FIRTH_NE, compare_slices(h, leader, item), zero);
    firth_begin_when(w, firth_either(w->code, firth_equal(w, place, zero), differs));
    firth_set(w, leader, item);
    firth_increment(w, count);
    firth_end(w);
    firth_set(w, FIRTH_AT(w, leaders, item), leader);
    firth_end(w);
    *leader_count = firth_hold_size(w, count);
    return leaders;
}

/* Sets the first places, the inverse and the counts. In either order, a leader comes before the
 * rest of its group. */
static void number_groups(firth_operation *op, const firth_heap *h) {
    firth_writer *w = op->w;
    firth_node *count, *zero = firth_index(w->code, 0);
    const firth_tensor *leaders = find_leaders(h, &count);
    const firth_tensor *firsts = op->outputs[1] = firth_new_tensor(w, FIRTH_INT64, 1, &count);
    const firth_tensor *groups = op->outputs[2] =
        firth_new_tensor(w, FIRTH_INT64, 1, leaders->extents);
    const firth_tensor *sizes = op->outputs[3] = firth_new_tensor(w, FIRTH_INT64, 1, &count);

    firth_node *next = firth_let(w, zero), *item = firth_begin_for(w, leaders->extents[0]);
    if (firth_integer_attribute(op, "sorted", 1)) item = firth_heap_slot(h, item);
    firth_node *leader = FIRTH_AT(w, leaders, item);
    firth_begin_when(w, firth_equal(w, leader, item));
    firth_set(w, FIRTH_AT(w, firsts, next), item);
    firth_set(w, FIRTH_AT(w, sizes, next), zero);
    firth_set(w, FIRTH_AT(w, groups, item), next);
    firth_increment(w, next);
    firth_end(w);
    firth_node *group = firth_let(w, FIRTH_AT(w, groups, leader));
    firth_set(w, FIRTH_AT(w, groups, item), group);
    firth_increment(w, FIRTH_AT(w, sizes, group));
    firth_end(w);
}

static firth_status lower_unique(firth_operation *op) {
    firth_writer *w = op->w;
    const firth_tensor *x = op->inputs[0];
    int axis = 0;
    if (firth_has_attribute(op, "axis"))
        FIRTH_TRY(firth_resolve_axis(op, firth_integer_attribute(op, "axis", 0), x->rank, &axis));
    else
        x = firth_reshape(w, x, 1, (firth_node *[]){firth_size_of(w, x)});
    firth_node *length = x->extents[axis];
    firth_heap h = {w, firth_new_tensor(w, FIRTH_INT64, 1, &length), x, .axis = axis,
                    .precedes = slice_precedes};
    firth_select_first(&h, length, length);
    number_groups(op, &h);

    const firth_tensor *firsts = op->outputs[1];
    firth_extents shape = firth_replacing(x->rank, x->extents, axis, firsts->extents[0]);
    firth_map_writer y = firth_begin_map(w, x->dtype, x->rank, shape.of);
    firth_extents from = firth_replacing(x->rank, y.at, axis, FIRTH_AT(w, firsts, y.at[axis]));
    op->outputs[0] = firth_end_map(w, &y, firth_at(w, x, from.of));
    return FIRTH_OK;
}

const firth_operator firth_order_operators[] = {
    {"TopK", lower_top_k, 1, FIRTH_NUMBERS, "Ti", 2, 0},
    {"Unique", lower_unique, 11, FIRTH_ANY_TYPE, "T", 4, 0},
    {0},
};
