#include "front/onnx/writer/reduction.h"

#include <float.h>
#include <math.h>

static bool has_axis(firth_axes axes, int axis) {
    return axes >> axis & 1;
}

firth_reduction firth_begin_reduction(firth_writer *w, const firth_tensor *over, firth_axes axes,
                                      firth_dtype dtype, bool keeps_rank) {
    firth_extents shape = {0};
    int place[FIRTH_MAX_RANK] = {0};
    for (int axis = 0; axis < over->rank; axis++) {
        place[axis] = shape.rank;
        if (!has_axis(axes, axis))
            shape.of[shape.rank++] = over->extents[axis];
        else if (keeps_rank)
            shape.of[shape.rank++] = firth_index(w->code, 1);
    }
    firth_reduction r = {firth_begin_map(w, dtype, shape.rank, shape.of), over, axes, {0}};
    for (int axis = 0; axis < over->rank; axis++)
        if (!has_axis(axes, axis)) r.at[axis] = r.map.at[place[axis]];
    return r;
}

void firth_begin_terms(firth_writer *w, firth_reduction *r) {
    for (int axis = 0; axis < r->over->rank; axis++)
        if (has_axis(r->axes, axis)) r->at[axis] = firth_begin_for(w, r->over->extents[axis]);
}

void firth_end_terms(firth_writer *w, const firth_reduction *r) {
    firth_end_loops(w, __builtin_popcount(r->axes));
}

firth_node *firth_begin_sum(firth_writer *w, firth_reduction *r) {
    firth_node *sum = firth_let(w, firth_real(w, r->map.tensor, 0));
    firth_begin_terms(w, r);
    return sum;
}

void firth_end_sum(firth_writer *w, const firth_reduction *r, firth_node *sum, firth_node *term) {
    firth_accumulate(w, FIRTH_SUM, sum, term);
    firth_end_terms(w, r);
}

firth_node *firth_count_terms(firth_writer *w, const firth_tensor *over, firth_axes axes) {
    firth_node *count = firth_index(w->code, 1);
    for (int axis = 0; axis < over->rank; axis++)
        if (has_axis(axes, axis)) count = firth_times(w->code, count, over->extents[axis]);
    return count;
}

firth_node *firth_at_reduced(firth_writer *w, const firth_tensor *reduced, firth_axes axes,
                             firth_node *const *at) {
    firth_node *kept[FIRTH_MAX_RANK] = {0};
    for (int axis = 0, count = 0; count < reduced->rank; axis++)
        if (!has_axis(axes, axis)) kept[count++] = at[axis];
    return firth_at(w, reduced, kept);
}

firth_node *firth_empty_total(firth_writer *w, const firth_tensor *t, firth_combiner combiner) {
    firth_type type = firth_working_type(t->dtype);
    /* The identity of a floating sum is -0, but an empty sum is 0. */
    return combiner == FIRTH_SUM ? firth_number(w->pool, type, 0)
                                 : firth_identity(w->code, combiner, type);
}

const firth_tensor *firth_reduce_from(firth_writer *w, const firth_tensor *t, firth_axes axes,
                                      firth_combiner combiner, firth_node *initial) {
    firth_reduction r = firth_begin_reduction(w, t, axes, firth_inner_dtype(t), false);
    firth_node *total = firth_let(w, initial);
    firth_begin_terms(w, &r);
    firth_accumulate(w, combiner, total, firth_at(w, t, r.at));
    firth_end_terms(w, &r);
    return firth_end_map(w, &r.map, total);
}

const firth_tensor *firth_reduce(firth_writer *w, const firth_tensor *t, firth_axes axes,
                                 firth_combiner combiner) {
    return firth_reduce_from(w, t, axes, combiner, firth_empty_total(w, t, combiner));
}

static firth_node *below_peak(firth_writer *w, const firth_tensor *t, const firth_tensor *peaks,
                              firth_axes axes, firth_node *const *at) {
    return firth_sub(w, firth_at(w, t, at), firth_at_reduced(w, peaks, axes, at));
}

static const firth_tensor *exponentials(firth_writer *w, const firth_tensor *t,
                                        const firth_tensor *peaks, firth_axes axes) {
    firth_map_writer y = firth_begin_map(w, peaks->dtype, t->rank, t->extents);
    return firth_end_map(w, &y,
                         firth_math_of(w, FIRTH_MATH_EXP, below_peak(w, t, peaks, axes, y.at)));
}

/* With `may_be_void`, the peak is kept finite, and a sum of 0 gives a factor of 0. */
static const firth_tensor *softmax(firth_writer *w, const firth_tensor *t, firth_axes axes,
                                   firth_dtype dtype, bool may_be_void) {
    double lowest = t->dtype == FIRTH_FLOAT64 ? -DBL_MAX : -FLT_MAX;
    firth_node *least = firth_real(w, t, may_be_void ? lowest : -INFINITY);
    const firth_tensor *peaks = firth_reduce_from(w, t, axes, FIRTH_GREATEST, least);
    peaks->array->is_passive = true; /* the result does not depend on it */
    const firth_tensor *powers = exponentials(w, t, peaks, axes);
    const firth_tensor *sums = firth_reduce(w, powers, axes, FIRTH_SUM);
    firth_map_writer y = firth_begin_map(w, sums->dtype, sums->rank, sums->extents);
    firth_node *sum = firth_at(w, sums, y.at), *zero = firth_real(w, t, 0);
    firth_node *factor = firth_div(w, firth_real(w, t, 1), sum);
    if (may_be_void) factor = firth_select(w->pool, firth_equal(w, sum, zero), zero, factor);
    const firth_tensor *factors = firth_end_map(w, &y, factor);
    y = firth_begin_map(w, dtype, t->rank, t->extents);
    return firth_end_map(
        w, &y, firth_mul(w, firth_at(w, powers, y.at), firth_at_reduced(w, factors, axes, y.at)));
}

const firth_tensor *firth_softmax(firth_writer *w, const firth_tensor *t, firth_axes axes,
                                  firth_dtype dtype) {
    return softmax(w, t, axes, dtype, false);
}

const firth_tensor *firth_masked_softmax(firth_writer *w, const firth_tensor *t, firth_axes axes) {
    return softmax(w, t, axes, t->dtype, true);
}

const firth_tensor *firth_log_softmax(firth_writer *w, const firth_tensor *t, firth_axes axes,
                                      firth_dtype dtype) {
    const firth_tensor *peaks = firth_reduce(w, t, axes, FIRTH_GREATEST);
    peaks->array->is_passive = true;
    const firth_tensor *sums = firth_reduce(w, exponentials(w, t, peaks, axes), axes, FIRTH_SUM);
    firth_map_writer y = firth_begin_map(w, sums->dtype, sums->rank, sums->extents);
    const firth_tensor *logs =
        firth_end_map(w, &y, firth_math_of(w, FIRTH_MATH_LOG, firth_at(w, sums, y.at)));
    y = firth_begin_map(w, dtype, t->rank, t->extents);
    firth_node *shifted = below_peak(w, t, peaks, axes, y.at);
    return firth_end_map(w, &y, firth_sub(w, shifted, firth_at_reduced(w, logs, axes, y.at)));
}
