/* NonMaxSuppression. */
#include "front/onnx/operators/heap.h"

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
static firth_node *rank_candidates(const suppression *s, const firth_heap *h) {
    firth_writer *w = s->w;
    firth_node *count = firth_let(w, firth_index(w->code, 0));
    firth_node *box = firth_begin_for(w, s->scores->extents[2]);
    firth_begin_when(w, s->least_score
                            ? firth_below(w, s->least_score, firth_heap_row_at(h, s->scores, box))
                            : firth_truth(w->code, true));
    firth_set(w, firth_heap_slot(h, count), box);
    firth_increment(w, count);
    firth_end(w);
    firth_end(w);
    firth_build_heap(h, count);
    firth_sort_heap(h, count);
    return count;
}

/* Keeps each candidate in turn unless it overlaps one that is kept. Returns how many are. */
static firth_node *keep_best(const suppression *s, const firth_heap *h) {
    firth_writer *w = s->w;
    firth_code *c = w->code;
    firth_node *batch = h->row[0], *class = h->row[1], *candidates = rank_candidates(s, h);
    firth_node *count = firth_let(w, firth_index(c, 0)), *place = firth_let(w, firth_index(c, 0));
    firth_begin_while(
        w, firth_both(c, firth_less(c, place, candidates), firth_less(c, count, s->limit)));
    firth_node *box = firth_let(w, firth_heap_slot(h, place)),
               *is_free = firth_let(w, firth_truth(c, true));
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
    firth_heap h = {w,
                    firth_new_tensor(w, FIRTH_INT64, 1, &extents[2]),
                    s.scores,
                    at,
                    2,
                    true,
                    firth_element_precedes};

    firth_node *total = firth_let(w, firth_index(w->code, 0));
    firth_begin_loops(w, 2, extents, at);
    firth_node *count = keep_best(&s, &h);
    firth_set(w, firth_at(w, s.counts, at), count);
    firth_set(w, total, firth_plus(w->code, total, count));
    firth_end_loops(w, 2);
    op->outputs[0] = list_kept(&s, total);
    return FIRTH_OK;
}

const firth_operator firth_suppression_operators[] = {
    {"NonMaxSuppression", lower_suppression, 10, FIRTH_FLOATS, "TTitt", 1, 0},
    {0},
};
