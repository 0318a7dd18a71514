/* Operators that put elements in order. Each sorts their numbers in a heap, which needs no other
 * storage and has no bad case. Ties go to the lower number, and NaN is above every other value. */
#include "front/onnx/writer/indices.h"

typedef struct heap {
    firth_writer *w;
    const firth_tensor *numbers; /* one of its rows is the heap, with the last in order on top */
    const firth_tensor *keys;
    firth_node *const *row; /* the subscripts of both, apart from that of `axis` */
    int axis;
    bool descends;
    /* Adds the steps that tell whether the item numbered `a` comes before `b`. */
    firth_node *(*precedes)(const struct heap *h, firth_node *a, firth_node *b);
} heap;

static firth_node *along(const heap *h, const firth_tensor *t, firth_node *place) {
    return firth_at(h->w, t, firth_replacing(t->rank, h->row, h->axis, place).of);
}

static firth_node *slot(const heap *h, firth_node *place) {
    return h->numbers->rank == 1 ? FIRTH_AT(h->w, h->numbers, place) : along(h, h->numbers, place);
}

static firth_node *is_smaller(firth_writer *w, firth_node *a, firth_node *b) {
    firth_code *c = w->code;
    if (a->type == FIRTH_BOOL) return firth_both(c, firth_not(c, a), b);
    if (!firth_is_floating(a->type)) return firth_below(w, a, b);
    return firth_both(c, firth_equal(w, a, a), firth_not(c, firth_binary(w->pool, FIRTH_LE, b, a)));
}

static firth_node *element_precedes(const heap *h, firth_node *a, firth_node *b) {
    firth_writer *w = h->w;
    firth_node *x = along(h, h->keys, h->descends ? b : a);
    firth_node *y = along(h, h->keys, h->descends ? a : b);
    return firth_select(w->pool, firth_less(w->code, a, b), firth_not(w->code, is_smaller(w, y, x)),
                        is_smaller(w, x, y));
}

static firth_node *left_child(firth_code *c, firth_node *place) {
    return firth_offset(c, firth_scale(c, place, 2), 1);
}

/* Puts `item` into the hole at `start`, or below it, in a heap of `size` items. */
static void sink(const heap *h, firth_node *item, firth_node *start, firth_node *size) {
    firth_writer *w = h->w;
    firth_code *c = w->code;
    firth_node *hole = firth_let(w, start), *child = firth_let(w, left_child(c, start));
    firth_begin_while(w, firth_less(c, child, size));
    firth_node *right =
        firth_let(w, firth_least(c, firth_offset(c, child, 1), firth_offset(c, size, -1)));
    firth_node *is_right = h->precedes(h, slot(h, child), slot(h, right));
    firth_set(w, child, firth_select(w->pool, is_right, right, child));
    firth_begin_when(w, h->precedes(h, item, slot(h, child)));
    firth_set(w, slot(h, hole), slot(h, child));
    firth_set(w, hole, child);
    firth_set(w, child, left_child(c, child));
    firth_begin_otherwise(w);
    firth_set(w, child, size);
    firth_end(w);
    firth_end(w);
    firth_set(w, slot(h, hole), item);
}

static void build_heap(const heap *h, firth_node *size) {
    firth_code *c = h->w->code;
    firth_node *parents = firth_divide_down(c, size, firth_index(c, 2));
    firth_node *parent =
        firth_minus(c, firth_offset(c, parents, -1), firth_begin_for(h->w, parents));
    sink(h, firth_let(h->w, slot(h, parent)), parent, size);
    firth_end(h->w);
}

static void sort_heap(const heap *h, firth_node *size) {
    firth_code *c = h->w->code;
    firth_node *top = firth_index(c, 0), *taken = firth_begin_range(h->w, firth_index(c, 1), size);
    firth_node *last = firth_minus(c, size, taken), *item = firth_let(h->w, slot(h, last));
    firth_set(h->w, slot(h, last), slot(h, top));
    sink(h, item, top, last);
    firth_end(h->w);
}

/* Leaves the first `kept` of the numbers [0, count), in order. */
static void select_first(const heap *h, firth_node *kept, firth_node *count) {
    firth_writer *w = h->w;
    firth_node *top = firth_index(w->code, 0), *item = firth_begin_for(w, kept);
    firth_set(w, slot(h, item), item);
    firth_end(w);
    build_heap(h, kept);
    if (kept != count) {
        firth_node *end = firth_select(w->pool, firth_less(w->code, top, kept), count, top);
        item = firth_begin_range(w, kept, end);
        firth_begin_when(w, h->precedes(h, item, slot(h, top)));
        sink(h, item, top, kept);
        firth_end(w);
        firth_end(w);
    }
    sort_heap(h, kept);
}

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
    select_first(&(heap){w, numbers, x, row.of, axis, descends, element_precedes}, k,
                 x->extents[axis]);
    firth_end_loops(w, x->rank - 1);

    firth_map_writer y = firth_begin_map(w, x->dtype, x->rank, shape.of);
    firth_extents from = firth_replacing(x->rank, y.at, axis, firth_at(w, numbers, y.at));
    op->outputs[0] = firth_end_map(w, &y, firth_at(w, x, from.of));
    op->outputs[1] = numbers;
    return FIRTH_OK;
}

/* Unique. The items are the slices of the keys along the heap's axis. */

/* Negative, zero or positive, by the first elements that differ. */
static firth_node *compare_slices(const heap *h, firth_node *a, firth_node *b) {
    firth_writer *w = h->w;
    const firth_tensor *x = h->keys;
    firth_node *at[FIRTH_MAX_RANK], *zero = firth_index(w->code, 0), *sign = firth_let(w, zero);
    firth_begin_loops(w, x->rank - 1, firth_removing(x->rank, x->extents, h->axis).of, at);
    firth_node *left = firth_at(w, x, firth_inserting(x->rank - 1, at, h->axis, a).of);
    firth_node *right = firth_at(w, x, firth_inserting(x->rank - 1, at, h->axis, b).of);
    firth_node *here = firth_select(w->pool, is_smaller(w, left, right), firth_index(w->code, -1),
                                    firth_convert(w->pool, FIRTH_I64, is_smaller(w, right, left)));
    firth_set(w, sign, firth_select(w->pool, firth_equal(w, sign, zero), here, sign));
    firth_end_loops(w, x->rank - 1);
    return sign;
}

static firth_node *slice_precedes(const heap *h, firth_node *a, firth_node *b) {
    firth_code *c = h->w->code;
    return firth_less(c, compare_slices(h, a, b),
                      firth_convert(c->pool, FIRTH_I64, firth_less(c, a, b)));
}

/* For each item, the first one that equals it. The heap is sorted. */
static const firth_tensor *find_leaders(const heap *h, firth_node **leader_count) {
    firth_writer *w = h->w;
    firth_node *zero = firth_index(w->code, 0);
    const firth_tensor *leaders = firth_new_tensor(w, FIRTH_INT64, 1, h->numbers->extents);
    firth_node *count = firth_let(w, zero), *leader = firth_let(w, zero);
    firth_node *place = firth_begin_for(w, h->numbers->extents[0]), *item = slot(h, place);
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
static void number_groups(firth_operation *op, const heap *h) {
    firth_writer *w = op->w;
    firth_node *count, *zero = firth_index(w->code, 0);
    const firth_tensor *leaders = find_leaders(h, &count);
    const firth_tensor *firsts = op->outputs[1] = firth_new_tensor(w, FIRTH_INT64, 1, &count);
    const firth_tensor *groups = op->outputs[2] =
        firth_new_tensor(w, FIRTH_INT64, 1, leaders->extents);
    const firth_tensor *sizes = op->outputs[3] = firth_new_tensor(w, FIRTH_INT64, 1, &count);

    firth_node *next = firth_let(w, zero), *item = firth_begin_for(w, leaders->extents[0]);
    if (firth_integer_attribute(op, "sorted", 1)) item = slot(h, item);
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
    heap h = {w, firth_new_tensor(w, FIRTH_INT64, 1, &length), x, .axis = axis,
              .precedes = slice_precedes};
    select_first(&h, length, length);
    number_groups(op, &h);

    const firth_tensor *firsts = op->outputs[1];
    firth_extents shape = firth_replacing(x->rank, x->extents, axis, firsts->extents[0]);
    firth_map_writer y = firth_begin_map(w, x->dtype, x->rank, shape.of);
    firth_extents from = firth_replacing(x->rank, y.at, axis, FIRTH_AT(w, firsts, y.at[axis]));
    op->outputs[0] = firth_end_map(w, &y, firth_at(w, x, from.of));
    return FIRTH_OK;
}

/* NonMaxSuppression. */

typedef struct suppression {
    firth_writer *w;
    const firth_tensor *boxes, *scores;
    bool is_centred;
    firth_node *limit, *most_overlap, *least_score; /* the last may be NULL */
    const firth_tensor *kept, *counts;              /* for each batch and class */
} suppression;

typedef struct span {
    firth_node *low, *high;
} span;

static span make_span(firth_writer *w, firth_node *a, firth_node *b) {
    firth_node *is_reversed = firth_below(w, b, a);
    return (span){firth_select(w->pool, is_reversed, b, a),
                  firth_select(w->pool, is_reversed, a, b)};
}

static span side_of(const suppression *s, firth_node *batch, firth_node *box, int side) {
    firth_writer *w = s->w;
    firth_node *a = FIRTH_AT(w, s->boxes, batch, box, firth_index(w->code, side));
    firth_node *b = FIRTH_AT(w, s->boxes, batch, box, firth_index(w->code, side + 2));
    if (!s->is_centred) return make_span(w, a, b);
    firth_node *half = firth_mul(w, b, firth_like(w, b, 0.5));
    return (span){firth_sub(w, a, half), firth_add(w, a, half)};
}

static firth_node *overlap_too_much(const suppression *s, firth_node *batch, firth_node *a,
                                    firth_node *b) {
    firth_writer *w = s->w;
    firth_node *one = firth_real(w, s->boxes, 1), *shared = one, *area_a = one, *area_b = one;
    firth_node *meet = firth_truth(w->code, true);
    for (int side = 0; side < 2; side++) {
        span p = side_of(s, batch, a, side), q = side_of(s, batch, b, side);
        firth_node *low = make_span(w, p.low, q.low).high, *high = make_span(w, p.high, q.high).low;
        meet = firth_both(w->code, meet, firth_below(w, low, high));
        shared = firth_mul(w, shared, firth_sub(w, high, low));
        area_a = firth_mul(w, area_a, firth_sub(w, p.high, p.low));
        area_b = firth_mul(w, area_b, firth_sub(w, q.high, q.low));
    }
    firth_node *share = firth_div(w, shared, firth_sub(w, firth_add(w, area_a, area_b), shared));
    return firth_both(w->code, meet, firth_below(w, s->most_overlap, share));
}

/* Sorts the boxes whose score is high enough, and returns their number. */
static firth_node *rank_candidates(const suppression *s, const heap *h) {
    firth_writer *w = s->w;
    firth_node *count = firth_let(w, firth_index(w->code, 0));
    firth_node *box = firth_begin_for(w, s->scores->extents[2]);
    firth_begin_when(w, s->least_score ? firth_below(w, s->least_score, along(h, s->scores, box))
                                       : firth_truth(w->code, true));
    firth_set(w, slot(h, count), box);
    firth_increment(w, count);
    firth_end(w);
    firth_end(w);
    build_heap(h, count);
    sort_heap(h, count);
    return count;
}

/* Keeps each candidate in turn unless it overlaps one that is kept. Returns how many are. */
static firth_node *keep_best(const suppression *s, const heap *h) {
    firth_writer *w = s->w;
    firth_code *c = w->code;
    firth_node *batch = h->row[0], *class = h->row[1], *candidates = rank_candidates(s, h);
    firth_node *count = firth_let(w, firth_index(c, 0)), *place = firth_let(w, firth_index(c, 0));
    firth_begin_while(
        w, firth_both(c, firth_less(c, place, candidates), firth_less(c, count, s->limit)));
    firth_node *box = firth_let(w, slot(h, place)), *is_free = firth_let(w, firth_truth(c, true));
    firth_node *rival = firth_let(w, firth_index(c, 0));
    firth_begin_while(w, firth_both(c, is_free, firth_less(c, rival, count)));
    firth_node *other = FIRTH_AT(w, s->kept, batch, class, rival);
    firth_set(w, is_free, firth_not(c, overlap_too_much(s, batch, box, other)));
    firth_increment(w, rival);
    firth_end(w);
    firth_begin_when(w, is_free);
    firth_set(w, FIRTH_AT(w, s->kept, batch, class, count), box);
    firth_increment(w, count);
    firth_end(w);
    firth_increment(w, place);
    firth_end(w);
    return count;
}

static const firth_tensor *list_kept(const suppression *s, firth_node *total) {
    firth_writer *w = s->w;
    firth_node *extents[] = {firth_hold_size(w, total), firth_index(w->code, 3)}, *at[3];
    const firth_tensor *list = firth_new_tensor(w, FIRTH_INT64, 2, extents);
    firth_node *row = firth_let(w, firth_index(w->code, 0));
    firth_begin_loops(w, 2, s->counts->extents, at);
    at[2] = firth_begin_for(w, firth_let(w, firth_at(w, s->counts, at)));
    for (int column = 0; column < 3; column++)
        firth_set(w, FIRTH_AT(w, list, row, firth_index(w->code, column)),
                  column < 2 ? at[column] : firth_at(w, s->kept, at));
    firth_increment(w, row);
    firth_end(w);
    firth_end_loops(w, 2);
    return list;
}

static firth_status check_boxes(firth_operation *op) {
    firth_writer *w = op->w;
    firth_node *const *boxes = op->inputs[0]->extents, *const *scores = op->inputs[1]->extents;
    FIRTH_TRY(firth_check_operand_rank(op, 0, 3, 3));
    FIRTH_TRY(firth_check_operand_rank(op, 1, 3, 3));
    FIRTH_TRY(firth_check_equal(w, boxes[0], scores[0], "the batches of boxes and of scores"));
    FIRTH_TRY(firth_check_equal(w, boxes[1], scores[2], "the numbers of boxes and of scores"));
    return firth_check_equal(w, boxes[2], firth_index(w->code, 4), "a box's coordinates and 4");
}

static firth_status read_limits(firth_operation *op, suppression *s) {
    firth_writer *w = op->w;
    firth_code *c = w->code;
    s->limit = firth_index(c, 0);
    s->most_overlap = firth_real(w, s->boxes, 0);
    FIRTH_TRY(firth_optional_scalar(op, 2, &s->limit));
    FIRTH_TRY(firth_optional_scalar(op, 3, &s->most_overlap));
    FIRTH_TRY(firth_optional_scalar(op, 4, &s->least_score));
    firth_node *limit = firth_binary(w->pool, FIRTH_MIN, s->limit, s->scores->extents[2]);
    s->limit = firth_hold_size(w, firth_greatest(c, limit, firth_index(c, 0)));
    firth_node *is_wrong =
        firth_either(c, firth_below(w, s->most_overlap, firth_real(w, s->boxes, 0)),
                     firth_below(w, firth_real(w, s->boxes, 1), s->most_overlap));
    return firth_check(w, firth_not(c, is_wrong), "iou_threshold must be between 0 and 1");
}

static firth_status lower_suppression(firth_operation *op) {
    firth_writer *w = op->w;
    suppression s = {w, op->inputs[0], op->inputs[1],
                     .is_centred = firth_integer_attribute(op, "center_point_box", 0)};
    FIRTH_TRY(check_boxes(op));
    FIRTH_TRY(read_limits(op, &s));
    firth_node *const *extents = s.scores->extents, *at[3] = {0};
    s.kept = firth_new_tensor(w, FIRTH_INT64, 3, firth_replacing(3, extents, 2, s.limit).of);
    s.counts = firth_new_tensor(w, FIRTH_INT64, 2, extents);
    heap h = {w,
              firth_new_tensor(w, FIRTH_INT64, 1, &extents[2]),
              s.scores,
              at,
              2,
              true,
              element_precedes};

    firth_node *total = firth_let(w, firth_index(w->code, 0));
    firth_begin_loops(w, 2, extents, at);
    firth_node *count = keep_best(&s, &h);
    firth_set(w, firth_at(w, s.counts, at), count);
    firth_set(w, total, firth_plus(w->code, total, count));
    firth_end_loops(w, 2);
    op->outputs[0] = list_kept(&s, total);
    return FIRTH_OK;
}

const firth_operator firth_order_operators[] = {
    {"NonMaxSuppression", lower_suppression, 10, FIRTH_FLOATS, "TTitt", 1, 0},
    {"TopK", lower_top_k, 1, FIRTH_NUMBERS, "Ti", 2, 0},
    {"Unique", lower_unique, 11, FIRTH_ANY_TYPE, "T", 4, 0},
    {0},
};
