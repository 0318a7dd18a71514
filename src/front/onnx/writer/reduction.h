/* Maps that reduce some axes of a tensor. A sum of squares is
 *
 *     firth_reduction r = firth_begin_reduction(w, x, axes, x->dtype, false);
 *     firth_node *sum = firth_begin_sum(w, &r), *term = firth_at(w, x, r.at);
 *     firth_end_sum(w, &r, sum, firth_mul(w, term, term));
 *     return firth_end_map(w, &r.map, sum); */
#ifndef FIRTH_FRONT_ONNX_WRITER_REDUCTION_H
#define FIRTH_FRONT_ONNX_WRITER_REDUCTION_H

#include "front/onnx/writer/formulas.h"

typedef unsigned firth_axes; /* a bit for each */

static inline firth_axes firth_axes_from(int first, int rank) {
    return (1U << rank) - (1U << first);
}

typedef struct firth_reduction {
    firth_map_writer map;
    const firth_tensor *over;
    firth_axes axes;
    firth_node *at[FIRTH_MAX_RANK]; /* in `over`: complete among the terms */
} firth_reduction;

/* With `keeps_rank`, the reduced axes stay, with extent 1. */
firth_reduction firth_begin_reduction(firth_writer *w, const firth_tensor *over, firth_axes axes,
                                      firth_dtype dtype, bool keeps_rank);

/* The loops over the reduced axes. */
void firth_begin_terms(firth_writer *w, firth_reduction *r);
void firth_end_terms(firth_writer *w, const firth_reduction *r);

/* The same around a sum that has the map's type. */
firth_node *firth_begin_sum(firth_writer *w, firth_reduction *r);
void firth_end_sum(firth_writer *w, const firth_reduction *r, firth_node *sum, firth_node *term);

firth_node *firth_count_terms(firth_writer *w, const firth_tensor *over, firth_axes axes);

/* The element of a reduction without its reduced axes that the term at `at` went into. */
firth_node *firth_at_reduced(firth_writer *w, const firth_tensor *reduced, firth_axes axes,
                             firth_node *const *at);

/* What a total of t's elements starts from, for a sum, a product, the least or the greatest. */
firth_node *firth_empty_total(firth_writer *w, const firth_tensor *t, firth_combiner combiner);

/* A sum, or the least or greatest term that is not NaN, without the reduced axes. */
const firth_tensor *firth_reduce(firth_writer *w, const firth_tensor *t, firth_axes axes,
                                 firth_combiner combiner);
const firth_tensor *firth_reduce_from(firth_writer *w, const firth_tensor *t, firth_axes axes,
                                      firth_combiner combiner, firth_node *initial);

const firth_tensor *firth_softmax(firth_writer *w, const firth_tensor *t, firth_axes axes,
                                  firth_dtype dtype);
const firth_tensor *firth_log_softmax(firth_writer *w, const firth_tensor *t, firth_axes axes,
                                      firth_dtype dtype);

/* As firth_softmax, but a row that is all -infinity gives zeros, and not NaN. */
const firth_tensor *firth_masked_softmax(firth_writer *w, const firth_tensor *t, firth_axes axes);

#endif
