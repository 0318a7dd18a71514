/* Steps that sort the numbers of items in a heap, which needs no other storage and has no bad case.
 * Ties go to the lower number, and NaN is above every other value. */
#ifndef FIRTH_FRONT_ONNX_OPERATORS_HEAP_H
#define FIRTH_FRONT_ONNX_OPERATORS_HEAP_H

#include "front/onnx/nodes/operator.h"

typedef struct firth_heap {
    firth_writer *w;
    const firth_tensor *numbers; /* one of its rows is the heap, with the last in order on top */
    const firth_tensor *keys;
    firth_node *const *row; /* the subscripts of both, apart from that of `axis` */
    int axis;
    bool descends;
    /* Adds the steps that tell whether the item numbered `a` comes before `b`. */
    firth_node *(*precedes)(const struct firth_heap *h, firth_node *a, firth_node *b);
} firth_heap;

/* The element of `t` at a place along the heap's axis. */
firth_node *firth_heap_row_at(const firth_heap *h, const firth_tensor *t, firth_node *place);

/* The number at a place of the heap. */
firth_node *firth_heap_slot(const firth_heap *h, firth_node *place);

firth_node *firth_sorts_before(firth_writer *w, firth_node *a, firth_node *b);

/* The `precedes` of items that are single keys. */
firth_node *firth_element_precedes(const firth_heap *h, firth_node *a, firth_node *b);

void firth_build_heap(const firth_heap *h, firth_node *size);

void firth_sort_heap(const firth_heap *h, firth_node *size);

/* Leaves the first `kept` of the numbers [0, count), in order. */
void firth_select_first(const firth_heap *h, firth_node *kept, firth_node *count);

#endif
