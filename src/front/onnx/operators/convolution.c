/* Conv. */
#include "front/onnx/operators/convolution.h"

firth_status firth_check_bias(firth_operation *op, const firth_tensor *bias, firth_node *channels) {
    if (!bias) return FIRTH_OK;
    if (bias->rank != 1) return firth_reject(op, "the bias has %d axes, not one", bias->rank);
    return firth_check_equal(op->w, bias->extents[0], channels,
                             "the bias's length and the result's channels");
}

firth_status firth_read_convolution(firth_operation *op, firth_convolution *v) {
    firth_writer *w = op->w;
    const firth_tensor *x = v->x, *weights = v->weights;
    if (weights->rank != x->rank)
        return firth_reject(op, "the input has %d axes, but the weights have %d", x->rank,
                            weights->rank);
    FIRTH_TRY(firth_read_window(op, x->rank - 2, x->extents + 2, weights->extents + 2, &v->window));
    firth_node *inputs = NULL, *outputs = NULL;
    v->groups = firth_index(w->code, firth_integer_attribute(op, "group", 1));
    FIRTH_TRY(firth_divide_evenly(w, x->extents[1], v->groups, "the channels", &inputs));
    FIRTH_TRY(firth_divide_evenly(w, weights->extents[0], v->groups, "the filters", &outputs));
    FIRTH_TRY(firth_check_equal(w, inputs, weights->extents[1],
                                "the channels of a group and of the weights"));
    FIRTH_TRY(firth_check_bias(op, v->bias, weights->extents[0]));
    FIRTH_TRY(firth_place_windows(w, &v->window, false));
    return firth_check_padding(w, x, &v->window);
}

/* One element of the result. Its group reads the channels from `first` on. */
static firth_node *filter(firth_writer *w, const firth_convolution *v, const firth_tensor *padded,
                          firth_node *image, firth_node *channel, firth_node *first,
                          firth_node *const *at) {
    firth_node *depth = v->weights->extents[1], *sum = firth_let(w, firth_real(w, padded, 0));
    bool has_depth = !firth_is_constant(depth, 1);
    firth_node *k = has_depth ? firth_begin_for(w, depth) : firth_index(w->code, 0);
    firth_node *tap[FIRTH_MAX_RANK] = {channel, k};
    firth_node *place[FIRTH_MAX_RANK] = {image, firth_plus(w->code, first, k)};
    firth_begin_taps(w, &v->window, at, tap + 2, place + 2);
    firth_node *x = firth_at(w, padded, place);
    firth_accumulate(w, FIRTH_SUM, sum, firth_mul(w, x, firth_at(w, v->weights, tap)));
    firth_end_loops(w, v->window.rank + has_depth);
    return v->bias ? firth_add(w, sum, FIRTH_AT(w, v->bias, channel)) : sum;
}

/* Groups get an axis of their own, so that subscripts stay affine. */
static const firth_tensor *convolve_groups(firth_writer *w, const firth_convolution *v,
                                           const firth_tensor *padded) {
    firth_code *c = w->code;
    firth_node *filters = v->weights->extents[0], *each = firth_divide_down(c, filters, v->groups);
    firth_map_writer y = firth_begin_windows(w, &v->window, v->dtype, 3,
                                             (firth_node *[]){v->x->extents[0], v->groups, each});
    firth_node *channel = firth_plus(c, firth_times(c, y.at[1], each), y.at[2]);
    firth_node *first = firth_times(c, y.at[1], v->weights->extents[1]);
    const firth_tensor *grouped =
        firth_end_map(w, &y, filter(w, v, padded, y.at[0], channel, first, y.at + 3));
    firth_node *extents[FIRTH_MAX_RANK] = {v->x->extents[0], filters};
    for (int i = 0; i < v->window.rank; i++)
        extents[i + 2] = v->window.axes[i].output;
    return firth_reshape(w, grouped, v->x->rank, extents);
}

const firth_tensor *firth_convolve(firth_writer *w, const firth_convolution *v) {
    const firth_tensor *padded = firth_pad_for_windows(w, v->x, &v->window, firth_real(w, v->x, 0));
    firth_node *filters = v->weights->extents[0];
    bool is_whole = firth_is_constant(v->groups, 1);
    if (!is_whole && filters != v->groups) return convolve_groups(w, v, padded);
    firth_map_writer y = firth_begin_windows(w, &v->window, v->dtype, 2,
                                             (firth_node *[]){v->x->extents[0], filters});
    firth_node *first =
        is_whole ? firth_index(w->code, 0) : firth_times(w->code, y.at[1], v->weights->extents[1]);
    return firth_end_map(w, &y, filter(w, v, padded, y.at[0], y.at[1], first, y.at + 2));
}

static firth_status lower_convolution(firth_operation *op) {
    firth_convolution v = {.x = op->inputs[0],
                           .weights = op->inputs[1],
                           .bias = firth_operand(op, 2),
                           .dtype = op->inputs[0]->dtype};
    FIRTH_TRY(firth_read_convolution(op, &v));
    op->outputs[0] = firth_convolve(op->w, &v);
    return FIRTH_OK;
}

const firth_operator firth_convolution_operators[] = {
    {"Conv", lower_convolution, 1, FIRTH_FLOATS, "TTt", 1, 0},
    {0},
};
