/* Pooling, and the normalisation over neighbouring channels. */
#include "front/onnx/nodes/window.h"

#include <inttypes.h>

typedef enum statistic { GREATEST, AVERAGE, NORM } statistic;

typedef struct pooling {
    firth_writer *w;
    const firth_tensor *x;
    statistic statistic;
    int64_t p; /* of a norm */
    firth_window window;
} pooling;

static firth_node *to_power(firth_writer *w, firth_node *x, double exponent) {
    if (exponent == 1) return x;
    if (exponent == 0.5) return firth_math_of(w, FIRTH_MATH_SQRT, x);
    return firth_call_math(w->pool, FIRTH_MATH_POW,
                           (firth_node *[]){x, firth_like(w, x, exponent)});
}

static firth_node *neutral(const pooling *p) {
    return firth_empty_total(p->w, p->x, p->statistic == GREATEST ? FIRTH_GREATEST : FIRTH_SUM);
}

static void take_in(const pooling *p, firth_node *total, firth_node *x) {
    firth_writer *w = p->w;
    if (p->statistic == NORM)
        x = p->p == 2 ? firth_mul(w, x, x)
                      : to_power(w, firth_math_of(w, FIRTH_MATH_FABS, x), (double)p->p);
    firth_accumulate(w, p->statistic == GREATEST ? FIRTH_GREATEST : FIRTH_SUM, total, x);
}

static firth_node *conclude(const pooling *p, firth_node *total, firth_node *count) {
    if (p->statistic == NORM) return to_power(p->w, total, 1 / (double)p->p);
    if (p->statistic == GREATEST) return total;
    return firth_div(p->w, total, firth_convert(p->w->pool, total->type, count));
}

static firth_status read_statistic(firth_operation *op, pooling *p) {
    *p = (pooling){.w = op->w, .x = op->inputs[0], .statistic = op->kind->variant};
    if (p->statistic != NORM) return FIRTH_OK;
    p->p = firth_integer_attribute(op, "p", 2);
    return p->p > 0 ? FIRTH_OK : firth_reject(op, "p must be positive, not %" PRId64, p->p);
}

/* The taps of window `at` that are on the input, or with `counts_pads` on it or its padding. */
static firth_node *count_taps(firth_code *c, const firth_slide *s, firth_node *at,
                              bool counts_pads) {
    firth_node *zero = firth_index(c, 0), *dilation = firth_index(c, s->dilation);
    firth_node *start = firth_minus(c, firth_scale(c, at, s->stride), s->before);
    firth_node *limit = counts_pads ? firth_plus(c, s->input, s->after) : s->input;
    firth_node *first = zero, *end = s->kernel;
    if (!counts_pads && !firth_is_constant(s->before, 0))
        first = firth_greatest(c, firth_divide_up(c, firth_minus(c, zero, start), dilation), zero);
    if (!firth_is_constant(s->overhang, 0) || (!counts_pads && !firth_is_constant(s->after, 0)))
        end = firth_least(c, firth_divide_up(c, firth_minus(c, limit, start), dilation), end);
    return firth_greatest(c, firth_minus(c, end, first), firth_index(c, 1));
}

static const firth_tensor *pool(const pooling *p, bool counts_pads) {
    firth_writer *w = p->w;
    const firth_window *window = &p->window;
    const firth_tensor *padded = firth_pad_for_windows(w, p->x, window, neutral(p));
    firth_map_writer y = firth_begin_windows(w, window, p->x->dtype, 2, p->x->extents);
    firth_node *total = firth_let(w, neutral(p)), *count = firth_index(w->code, 1);
    firth_node *tap[FIRTH_MAX_RANK] = {0}, *place[FIRTH_MAX_RANK] = {y.at[0], y.at[1]};
    firth_begin_taps(w, window, y.at + 2, tap, place + 2);
    take_in(p, total, firth_at(w, padded, place));
    firth_end_loops(w, window->rank);
    for (int i = 0; i < window->rank && p->statistic == AVERAGE; i++)
        count = firth_times(w->code, count,
                            count_taps(w->code, &window->axes[i], y.at[i + 2], counts_pads));
    return firth_end_map(w, &y, conclude(p, total, count));
}

static firth_node *flat_place(firth_code *c, const firth_tensor *x, firth_node *const *place,
                              bool is_column_major) {
    firth_node *flat = place[0];
    for (int i = 1; i < x->rank; i++) {
        int axis = is_column_major && i >= 2 ? x->rank + 1 - i : i;
        flat = firth_plus(c, firth_times(c, flat, x->extents[axis]), place[axis]);
    }
    return flat;
}

/* Where the first greatest element of each window is in x, or -1 if the window has no number. */
static const firth_tensor *find_peaks(const pooling *p, bool is_column_major) {
    firth_writer *w = p->w;
    firth_code *c = w->code;
    firth_map_writer y = firth_begin_windows(w, &p->window, FIRTH_INT64, 2, p->x->extents);
    firth_node *best = firth_let(w, neutral(p)), *found = firth_let(w, firth_index(c, -1));
    firth_node *tap[FIRTH_MAX_RANK] = {0}, *place[FIRTH_MAX_RANK] = {y.at[0], y.at[1]};
    firth_begin_taps(w, &p->window, y.at + 2, tap, place + 2);
    firth_begin_when(w, firth_unpad(c, &p->window, place + 2));
    firth_node *x = firth_at(w, p->x, place);
    firth_node *is_first =
        firth_both(c, firth_less(c, found, firth_index(c, 0)), firth_equal(w, best, x));
    firth_begin_when(w, firth_either(c, firth_below(w, best, x), is_first));
    firth_set(w, best, x);
    firth_set(w, found, flat_place(c, p->x, place, is_column_major));
    firth_end(w);
    firth_end(w);
    firth_end_loops(w, p->window.rank);
    return firth_end_map(w, &y, found);
}

static firth_status lower_pool(firth_operation *op) {
    pooling p = {0};
    FIRTH_TRY(read_statistic(op, &p));
    FIRTH_TRY(firth_read_window(op, p.x->rank - 2, p.x->extents + 2, NULL, &p.window));
    FIRTH_TRY(firth_place_windows(op->w, &p.window, firth_integer_attribute(op, "ceil_mode", 0)));
    FIRTH_TRY(firth_check_padding(op->w, p.x, &p.window));
    op->outputs[0] = pool(&p, firth_integer_attribute(op, "count_include_pad", 0));
    if (firth_is_wanted(op, 1))
        op->outputs[1] = find_peaks(&p, firth_integer_attribute(op, "storage_order", 0));
    return FIRTH_OK;
}

static firth_status lower_global(firth_operation *op) {
    firth_writer *w = op->w;
    pooling p = {0};
    FIRTH_TRY(read_statistic(op, &p));
    FIRTH_TRY(firth_check_operand_rank(op, 0, 2, FIRTH_MAX_RANK));
    firth_axes axes = firth_axes_from(2, p.x->rank);
    firth_reduction r = firth_begin_reduction(w, p.x, axes, p.x->dtype, true);
    firth_node *total = firth_let(w, neutral(&p));
    firth_begin_terms(w, &r);
    take_in(&p, total, firth_at(w, p.x, r.at));
    firth_end_terms(w, &r);
    op->outputs[0] = firth_end_map(w, &r.map, conclude(&p, total, firth_count_terms(w, p.x, axes)));
    return FIRTH_OK;
}

/* The squares of x, with zeros before and after the channels for a window of `size`. */
static const firth_tensor *padded_squares(firth_writer *w, const firth_tensor *x, int64_t size) {
    firth_code *c = w->code;
    firth_tensor shape = *x;
    shape.extents[1] = firth_offset(c, x->extents[1], size - 1);
    firth_map_writer y = firth_begin_map(w, firth_inner_dtype(x), x->rank, shape.extents), from = y;
    firth_node *square = firth_let(w, firth_real(w, x, 0));
    firth_node *channel = from.at[1] = firth_offset(c, y.at[1], -((size - 1) / 2));
    firth_begin_when(w, firth_both(c, firth_at_most(c, firth_index(c, 0), channel),
                                   firth_less(c, channel, x->extents[1])));
    firth_node *value = firth_at(w, x, from.at);
    firth_set(w, square, firth_mul(w, value, value));
    firth_end(w);
    return firth_end_map(w, &y, square);
}

static firth_status lower_local_response(firth_operation *op) {
    firth_writer *w = op->w;
    const firth_tensor *x = op->inputs[0];
    FIRTH_TRY(firth_check_operand_rank(op, 0, 2, FIRTH_MAX_RANK));
    int64_t size = firth_integer_attribute(op, "size", 0);
    if (size < 1 || size > INT32_MAX)
        return firth_reject(op, "size must be from 1 to %d", INT32_MAX);
    const firth_tensor *squares = padded_squares(w, x, size);
    firth_map_writer y = firth_begin_map(w, x->dtype, x->rank, x->extents), from = y;
    firth_node *sum = firth_let(w, firth_real(w, x, 0));
    from.at[1] = firth_plus(w->code, y.at[1], firth_begin_for(w, firth_index(w->code, size)));
    firth_accumulate(w, FIRTH_SUM, sum, firth_at(w, squares, from.at));
    firth_end(w);
    firth_node *rate = firth_real(w, x, firth_real_attribute(op, "alpha", 1e-4F) / (double)size);
    firth_node *bias = firth_real(w, x, firth_real_attribute(op, "bias", 1));
    firth_node *factor = to_power(w, firth_add(w, firth_mul(w, rate, sum), bias),
                                  -firth_real_attribute(op, "beta", 0.75));
    op->outputs[0] = firth_end_map(w, &y, firth_mul(w, firth_at(w, x, y.at), factor));
    return FIRTH_OK;
}

const firth_operator firth_pool_operators[] = {
    {"AveragePool", lower_pool, 1, FIRTH_FLOATS, "T", 1, AVERAGE},
    {"GlobalAveragePool", lower_global, 1, FIRTH_FLOATS, "T", 1, AVERAGE},
    {"GlobalLpPool", lower_global, 1, FIRTH_FLOATS, "T", 1, NORM},
    {"GlobalMaxPool", lower_global, 1, FIRTH_FLOATS, "T", 1, GREATEST},
    {"LRN", lower_local_response, 1, FIRTH_FLOATS, "T", 1, 0},
    {"LpPool", lower_pool, 1, FIRTH_FLOATS, "T", 1, NORM},
    {"MaxPool", lower_pool, 1, FIRTH_FLOATS | FIRTH_BYTES, "T", 2, GREATEST},
    {0},
};
