/* ConvTranspose and Col2Im, which ONNX defines as scatters, written as gathers.
 *
 * Along an axis of stride s, a transposed convolution adds x[i] * w[k] at i * s + k. The place
 * q * s + r therefore gets x[q - j] * w[j * s + r] for each j. That is an ordinary convolution of
 * stride 1 for each phase r. The phases are computed as channels, and then interleaved. */
#include "front/onnx/operators/convolution.h"

/* Is `place` one of the first `count` multiples of `step`? It becomes that multiple's number. */
static firth_node *is_multiple(firth_code *c, firth_node **place, int64_t step, firth_node *count) {
    firth_node *zero = firth_index(c, 0), *rest = firth_take_digit(c, place, firth_index(c, step));
    return firth_both(c, firth_binary(c->pool, FIRTH_EQ, rest, zero),
                      firth_both(c, firth_at_most(c, zero, *place), firth_less(c, *place, count)));
}

/* In a transposed window, the padding is cut from the output. */
static firth_status size_output(firth_operation *op, firth_window *window) {
    firth_code *c = op->w->code;
    int64_t extra[FIRTH_MOST_WINDOW_AXES] = {0}, stated[FIRTH_MAX_RANK] = {0};
    int count = firth_integers_attribute(op, "output_shape").count;
    int skipped = count == window->rank + 2 ? 2 : 0;
    FIRTH_TRY(firth_read_window_list(op, "output_padding", window->rank, 0, extra));
    FIRTH_TRY(firth_read_window_list(op, "output_shape", skipped + window->rank, 0, stated));
    bool is_same = window->padding == FIRTH_SAME_UPPER || window->padding == FIRTH_SAME_LOWER;
    for (int i = 0; i < window->rank; i++) {
        firth_slide *s = &window->axes[i];
        firth_node *spread = firth_scale(c, s->input, s->stride);
        firth_node *full =
            firth_offset(c, firth_plus(c, spread, firth_span(c, s)), extra[i] - s->stride);
        if (count || is_same) {
            s->output = count ? firth_index(c, stated[skipped + i]) : spread;
            firth_share_padding(c, s, firth_minus(c, full, s->output), window->padding);
        } else {
            s->output = firth_minus(c, full, firth_plus(c, s->before, s->after));
        }
        FIRTH_TRY(firth_check(op->w, firth_at_most(c, firth_index(c, 0), s->output),
                              "the pads are larger than the result along axis %d", i + 2));
    }
    return FIRTH_OK;
}

/* The window of the convolution that gives each phase. */
static firth_slide phase_slide(firth_code *c, const firth_slide *s) {
    firth_node *stride = firth_index(c, s->stride), *zero = firth_index(c, 0);
    firth_slide p = {.input = s->input, .overhang = zero, .stride = 1};
    p.dilation = s->stride == 1 ? s->dilation : 1;
    p.kernel = s->stride == 1 ? s->kernel : firth_divide_up(c, firth_span(c, s), stride);
    p.output = firth_divide_up(c, firth_plus(c, s->output, s->before), stride);
    p.before = firth_offset(c, firth_span(c, &p), -1);
    p.after = firth_greatest(c, firth_minus(c, p.output, p.input), zero);
    return p;
}

/* As [output channel and phase][input channel of the group][tap...], with the taps reversed. */
static const firth_tensor *phase_weights(firth_writer *w, const firth_convolution *v,
                                         const firth_window *phased, firth_node *filters) {
    firth_code *c = w->code;
    const firth_tensor *weights = v->weights;
    firth_node *depth = firth_divide_down(c, weights->extents[0], v->groups);
    firth_node *extents[FIRTH_MAX_RANK] = {filters, depth}, *at[FIRTH_MAX_RANK] = {0};
    for (int i = 0; i < phased->rank; i++)
        extents[i + 2] = phased->axes[i].kernel;
    firth_map_writer y = firth_begin_map(w, weights->dtype, weights->rank, extents);
    firth_node *rest = y.at[0], *exists = firth_truth(c, true);
    for (int i = phased->rank - 1; i >= 0; i--) {
        const firth_slide *s = &v->window.axes[i];
        firth_node *j = firth_minus(c, firth_offset(c, extents[i + 2], -1), y.at[i + 2]);
        firth_node *phase = firth_take_digit(c, &rest, firth_index(c, s->stride));
        at[i + 2] = firth_plus(c, firth_scale(c, j, s->stride), phase);
        if (s->stride > 1)
            exists = firth_both(c, exists, is_multiple(c, &at[i + 2], s->dilation, s->kernel));
    }
    at[1] = firth_take_digit(c, &rest, weights->extents[1]);
    at[0] = firth_plus(c, firth_times(c, rest, depth), y.at[1]);
    firth_node *value = firth_let(w, firth_real(w, weights, 0));
    firth_begin_when(w, exists);
    firth_set(w, value, firth_at(w, weights, at));
    firth_end(w);
    return firth_end_map(w, &y, value);
}

static const firth_tensor *interleave(firth_writer *w, const firth_convolution *v,
                                      const firth_tensor *phases, firth_node *channels) {
    firth_code *c = w->code;
    firth_map_writer y = firth_begin_windows(w, &v->window, v->dtype, 2,
                                             (firth_node *[]){v->x->extents[0], channels});
    firth_node *at[FIRTH_MAX_RANK] = {y.at[0], y.at[1]};
    for (int i = 0; i < v->window.rank; i++) {
        const firth_slide *s = &v->window.axes[i];
        at[i + 2] = firth_plus(c, y.at[i + 2], s->before);
        firth_node *phase = firth_take_digit(c, &at[i + 2], firth_index(c, s->stride));
        at[1] = firth_plus(c, firth_scale(c, at[1], s->stride), phase);
    }
    firth_node *value = firth_at(w, phases, at);
    return firth_end_map(w, &y,
                         v->bias ? firth_add(w, value, FIRTH_AT(w, v->bias, y.at[1])) : value);
}

static firth_status read_transposed(firth_operation *op, firth_convolution *v) {
    firth_writer *w = op->w;
    const firth_tensor *x = v->x, *weights = v->weights;
    firth_node *depth = NULL;
    FIRTH_TRY(firth_check_operand_rank(op, 1, x->rank, x->rank));
    FIRTH_TRY(firth_read_window(op, x->rank - 2, x->extents + 2, weights->extents + 2, &v->window));
    FIRTH_TRY(firth_check_equal(w, x->extents[1], weights->extents[0],
                                "the channels of the input and of the weights"));
    v->groups = firth_index(w->code, firth_integer_attribute(op, "group", 1));
    FIRTH_TRY(firth_divide_evenly(w, x->extents[1], v->groups, "the channels", &depth));
    return size_output(op, &v->window);
}

static firth_status lower_transposed_convolution(firth_operation *op) {
    firth_writer *w = op->w;
    firth_convolution v = {.x = op->inputs[0],
                           .weights = op->inputs[1],
                           .bias = firth_operand(op, 2),
                           .dtype = op->inputs[0]->dtype};
    FIRTH_TRY(read_transposed(op, &v));
    firth_node *channels = firth_times(w->code, v.weights->extents[1], v.groups);
    FIRTH_TRY(firth_check_bias(op, v.bias, channels));
    firth_convolution phased = {.x = v.x, .groups = v.groups, .dtype = firth_inner_dtype(v.x)};
    int64_t phases = 1;
    for (int i = 0; i < v.window.rank; i++) {
        phased.window.axes[phased.window.rank++] = phase_slide(w->code, &v.window.axes[i]);
        phases *= v.window.axes[i].stride;
        if (phases > INT32_MAX) return firth_refuse(op, "the strides are too large");
    }
    FIRTH_TRY(firth_check_padding(w, v.x, &phased.window));
    phased.weights = phase_weights(w, &v, &phased.window, firth_scale(w->code, channels, phases));
    op->outputs[0] = interleave(w, &v, firth_convolve(w, &phased), channels);
    return FIRTH_OK;
}

/* Each pixel sums, over the taps, the one window that has that tap on it. */
static const firth_tensor *gather_columns(firth_writer *w, const firth_tensor *columns,
                                          const firth_window *window, firth_node *channels) {
    firth_code *c = w->code;
    firth_node *extents[FIRTH_MAX_RANK] = {columns->extents[0], channels};
    for (int i = 0; i < window->rank; i++)
        extents[i + 2] = window->axes[i].input;
    firth_map_writer y = firth_begin_map(w, columns->dtype, window->rank + 2, extents);
    firth_node *sum = firth_let(w, firth_real(w, columns, 0));
    firth_node *row = y.at[1], *column = firth_index(c, 0), *exists = firth_truth(c, true);
    for (int i = 0; i < window->rank; i++) {
        const firth_slide *s = &window->axes[i];
        firth_node *tap = firth_begin_for(w, s->kernel);
        firth_node *start =
            firth_minus(c, firth_plus(c, y.at[i + 2], s->before), firth_scale(c, tap, s->dilation));
        exists = firth_both(c, exists, is_multiple(c, &start, s->stride, s->output));
        row = firth_plus(c, firth_times(c, row, s->kernel), tap);
        column = firth_plus(c, firth_times(c, column, s->output), start);
    }
    firth_begin_when(w, exists);
    firth_accumulate(w, FIRTH_SUM, sum, FIRTH_AT(w, columns, y.at[0], row, column));
    firth_end(w);
    firth_end_loops(w, window->rank);
    return firth_end_map(w, &y, sum);
}

static firth_status read_blocks(firth_operation *op, firth_window *window) {
    firth_code *c = op->w->code;
    firth_nodes image = {0}, block = {0};
    FIRTH_TRY(firth_operand_values(op, 1, &image));
    FIRTH_TRY(firth_operand_values(op, 2, &block));
    if (image.count != block.count)
        return firth_reject(op, "the image has %d axes, but a block has %d", image.count,
                            block.count);
    FIRTH_EACH (extent, image)
        FIRTH_TRY(firth_check(op->w,
                              firth_both(c, firth_at_most(c, firth_index(c, 0), *extent),
                                         firth_at_most(c, *extent, firth_index(c, INT32_MAX))),
                              "an extent of the image is negative or too large"));
    FIRTH_TRY(firth_read_window(op, image.count, image.items, block.items, window));
    return firth_place_windows(op->w, window, false);
}

/* Divides the factors out one by one, since their product could overflow. */
static firth_status divide_by_each(firth_writer *w, const firth_window *window, bool by_kernel,
                                   firth_node **extent) {
    for (int i = 0; i < window->rank; i++) {
        const firth_slide *s = &window->axes[i];
        FIRTH_TRY(firth_divide_evenly(w, *extent, by_kernel ? s->kernel : s->output,
                                      by_kernel ? "the rows" : "the columns", extent));
    }
    return FIRTH_OK;
}

static firth_status lower_columns_to_image(firth_operation *op) {
    firth_writer *w = op->w;
    firth_window window = {0};
    FIRTH_TRY(firth_check_operand_rank(op, 0, 3, 3));
    FIRTH_TRY(read_blocks(op, &window));
    firth_node *channels = op->inputs[0]->extents[1], *copies = op->inputs[0]->extents[2];
    FIRTH_TRY(divide_by_each(w, &window, true, &channels));
    FIRTH_TRY(divide_by_each(w, &window, false, &copies));
    FIRTH_TRY(firth_check(w, firth_equal(w, copies, firth_index(w->code, 1)),
                          "the input does not have one column for each block of the image"));
    op->outputs[0] = gather_columns(w, op->inputs[0], &window, channels);
    return FIRTH_OK;
}

const firth_operator firth_convolution_transposed_operators[] = {
    {"Col2Im", lower_columns_to_image, 18, FIRTH_NUMBERS, "TII", 1, 0},
    {"ConvTranspose", lower_transposed_convolution, 1, FIRTH_FLOATS, "TTt", 1, 0},
    {0},
};
