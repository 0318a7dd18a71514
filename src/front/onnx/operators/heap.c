#include "front/onnx/operators/heap.h"

firth_node *firth_heap_row_at(const firth_heap *h, const firth_tensor *t, firth_node *place) {
    return firth_at(h->w, t, firth_replacing(t->rank, h->row, h->axis, place).of);
}

firth_node *firth_heap_slot(const firth_heap *h, firth_node *place) {
    return h->numbers->rank == 1 ? FIRTH_AT(h->w, h->numbers, place)
                                 : firth_heap_row_at(h, h->numbers, place);
}

firth_node *firth_sorts_before(firth_writer *w, firth_node *a, firth_node *b) {
    firth_code *c = w->code;
    if (a->type == FIRTH_BOOL) return firth_both(c, firth_not(c, a), b);
    if (!firth_is_floating(a->type)) return firth_below(w, a, b);
    return firth_both(c, firth_equal(w, a, a), firth_not(c, firth_binary(w->pool, FIRTH_LE, b, a)));
}

firth_node *firth_element_precedes(const firth_heap *h, firth_node *a, firth_node *b) {
    firth_writer *w = h->w;
    firth_node *x = firth_heap_row_at(h, h->keys, h->descends ? b : a);
    firth_node *y = firth_heap_row_at(h, h->keys, h->descends ? a : b);
    return firth_select(w->pool, firth_less(w->code, a, b),
                        firth_not(w->code, firth_sorts_before(w, y, x)),
                        firth_sorts_before(w, x, y));
}

static firth_node *left_child(firth_code *c, firth_node *place) {
    return firth_offset(c, firth_scale(c, place, 2), 1);
}

/* Puts `item` into the hole at `start`, or below it, in a heap of `size` items. */
static void sink(const firth_heap *h, firth_node *item, firth_node *start, firth_node *size) {
    firth_writer *w = h->w;
    firth_code *c = w->code;
    firth_node *hole = firth_let(w, start), *child = firth_let(w, left_child(c, start));
    firth_begin_while(w, firth_less(c, child, size));
    firth_node *right =
        firth_let(w, firth_least(c, firth_offset(c, child, 1), firth_offset(c, size, -1)));
    firth_node *is_right = h->precedes(h, firth_heap_slot(h, child), firth_heap_slot(h, right));
    firth_set(w, child, firth_select(w->pool, is_right, right, child));
    firth_begin_when(w, h->precedes(h, item, firth_heap_slot(h, child)));
    firth_set(w, firth_heap_slot(h, hole), firth_heap_slot(h, child));
    firth_set(w, hole, child);
    firth_set(w, child, left_child(c, child));
    firth_begin_otherwise(w);
    firth_set(w, child, size);
    firth_end(w);
    firth_end(w);
    firth_set(w, firth_heap_slot(h, hole), item);
}

void firth_build_heap(const firth_heap *h, firth_node *size) {
    firth_code *c = h->w->code;
    firth_node *parents = firth_divide_down(c, size, firth_index(c, 2));
    firth_node *parent =
        firth_minus(c, firth_offset(c, parents, -1), firth_begin_for(h->w, parents));
    sink(h, firth_let(h->w, firth_heap_slot(h, parent)), parent, size);
    firth_end(h->w);
}

void firth_sort_heap(const firth_heap *h, firth_node *size) {
    firth_code *c = h->w->code;
    firth_node *top = firth_index(c, 0), *taken = firth_begin_range(h->w, firth_index(c, 1), size);
    firth_node *last = firth_minus(c, size, taken),
               *item = firth_let(h->w, firth_heap_slot(h, last));
    firth_set(h->w, firth_heap_slot(h, last), firth_heap_slot(h, top));
    sink(h, item, top, last);
    firth_end(h->w);
}

void firth_select_first(const firth_heap *h, firth_node *kept, firth_node *count) {
    firth_writer *w = h->w;
    firth_node *top = firth_index(w->code, 0), *item = firth_begin_for(w, kept);
    firth_set(w, firth_heap_slot(h, item), item);
    firth_end(w);
    firth_build_heap(h, kept);
    if (kept != count) {
        firth_node *end = firth_select(w->pool, firth_less(w->code, top, kept), count, top);
        item = firth_begin_range(w, kept, end);
        firth_begin_when(w, h->precedes(h, item, firth_heap_slot(h, top)));
        sink(h, item, top, kept);
        firth_end(w);
        firth_end(w);
    }
    firth_sort_heap(h, kept);
}
