/* DeformConv, whose taps are moved by offsets that are data. */
#include "front/onnx/operators/convolution.h"

/* Adds the share of one of the elements around `position`: a bit of `corner` takes the
 * upper one. */
static void add_corner(firth_writer *w, const firth_tensor *x, firth_node **at,
                       firth_node *const *position, unsigned corner, firth_node *sum) {
    firth_code *c = w->code;
    firth_node *one = firth_real(w, x, 1), *share = one, *is_inside = firth_truth(c, true);
    for (int i = 0; i < x->rank - 2; i++) {
        bool is_upper = corner >> i & 1;
        firth_node *lower = firth_math_of(w, FIRTH_MATH_FLOOR, position[i]);
        firth_node *part = firth_sub(w, position[i], lower);
        share = firth_mul(w, share, is_upper ? part : firth_sub(w, one, part));
        at[i + 2] =
            firth_let(w, firth_offset(c, firth_convert(w->pool, FIRTH_I64, lower), is_upper));
        is_inside = firth_both(c, is_inside,
                               firth_both(c, firth_at_most(c, firth_index(c, 0), at[i + 2]),
                                          firth_less(c, at[i + 2], x->extents[i + 2])));
    }
    firth_begin_when(w, is_inside);
    firth_set(w, sum, firth_add(w, sum, firth_mul(w, share, firth_at(w, x, at))));
    firth_end(w);
}

/* Interpolates linearly along each axis, with zeros outside the image. */
static firth_node *interpolate(firth_writer *w, const firth_tensor *x, firth_node *image,
                               firth_node *channel, firth_node *const *position) {
    firth_node *sum = firth_let(w, firth_real(w, x, 0)), *is_near = firth_truth(w->code, true);
    for (int i = 0; i < x->rank - 2; i++) {
        firth_node *end = firth_convert(w->pool, sum->type, x->extents[i + 2]);
        firth_node *is_above = firth_below(w, firth_real(w, x, -1), position[i]);
        firth_node *is_below = firth_below(w, position[i], end);
        is_near = firth_both(w->code, is_near, firth_both(w->code, is_above, is_below));
    }
    firth_begin_when(w, is_near);
    firth_node *at[FIRTH_MAX_RANK] = {image, channel};
    for (unsigned corner = 0; corner < 1U << (x->rank - 2); corner++)
        add_corner(w, x, at, position, corner, sum);
    firth_end(w);
    return sum;
}

typedef struct deformation {
    const firth_tensor *offsets, *mask;
    firth_node *taps;    /* in a window */
    firth_node *sharing; /* channels that have the same offsets */
} deformation;

/* What each tap of each window reads, as [image][channel][tap][window...]. */
static const firth_tensor *sample_taps(firth_writer *w, const firth_convolution *v,
                                       const deformation *d) {
    firth_code *c = w->code;
    const firth_tensor *x = v->x;
    int rank = v->window.rank;
    firth_map_writer y =
        firth_begin_windows(w, &v->window, firth_inner_dtype(x), 3,
                            (firth_node *[]){x->extents[0], x->extents[1], d->taps});
    firth_node *at[FIRTH_MAX_RANK] = {y.at[0]}, *position[FIRTH_MOST_WINDOW_AXES] = {0};
    for (int i = 0; i < rank; i++)
        at[i + 2] = y.at[i + 3];
    firth_node *group = firth_divide_down(c, y.at[1], d->sharing), *rest = y.at[2];
    firth_node *row = firth_plus(c, firth_times(c, group, d->taps), y.at[2]);
    for (int i = rank - 1; i >= 0; i--) {
        const firth_slide *s = &v->window.axes[i];
        firth_node *tap = firth_take_digit(c, &rest, s->kernel);
        firth_node *start = firth_minus(c, firth_scale(c, at[i + 2], s->stride), s->before);
        firth_node *place = firth_plus(c, start, firth_scale(c, tap, s->dilation));
        at[1] = firth_offset(c, firth_scale(c, row, rank), i);
        firth_node *offset = firth_at(w, d->offsets, at);
        position[i] =
            firth_let(w, firth_add(w, firth_convert(w->pool, offset->type, place), offset));
    }
    firth_node *value = interpolate(w, x, y.at[0], y.at[1], position);
    at[1] = row;
    return firth_end_map(w, &y, d->mask ? firth_mul(w, value, firth_at(w, d->mask, at)) : value);
}

static firth_status read_deformation(firth_operation *op, const firth_convolution *v,
                                     deformation *d) {
    firth_code *c = op->w->code;
    const firth_tensor *x = v->x;
    *d = (deformation){.offsets = op->inputs[2], .mask = firth_operand(op, 4)};
    d->taps = firth_count_terms(op->w, v->weights, firth_axes_from(2, x->rank));
    firth_node *groups = firth_index(c, firth_integer_attribute(op, "offset_group", 1));
    FIRTH_TRY(firth_divide_evenly(op->w, x->extents[1], groups, "the channels", &d->sharing));
    firth_node *extents[FIRTH_MAX_RANK] = {x->extents[0], firth_times(c, groups, d->taps)};
    for (int i = 0; i < v->window.rank; i++)
        extents[i + 2] = v->window.axes[i].output;
    FIRTH_TRY(firth_check_operand_shape(op, 4, "the mask", x->rank, extents));
    extents[1] = firth_scale(c, extents[1], v->window.rank);
    return firth_check_operand_shape(op, 2, "the offset", x->rank, extents);
}

/* The samples become the channels of a convolution whose windows have one tap. */
static firth_status lower_deformable(firth_operation *op) {
    firth_writer *w = op->w;
    firth_convolution v = {.x = op->inputs[0],
                           .weights = op->inputs[1],
                           .bias = firth_operand(op, 3),
                           .dtype = op->inputs[0]->dtype};
    deformation d = {0};
    FIRTH_TRY(firth_read_convolution(op, &v));
    FIRTH_TRY(read_deformation(op, &v, &d));
    const firth_tensor *samples = sample_taps(w, &v, &d);
    firth_node *zero = firth_index(w->code, 0), *one = firth_index(w->code, 1);
    firth_node *image[FIRTH_MAX_RANK] = {v.x->extents[0],
                                         firth_times(w->code, v.x->extents[1], d.taps)};
    firth_node *filters[FIRTH_MAX_RANK] = {v.weights->extents[0],
                                           firth_times(w->code, v.weights->extents[1], d.taps)};
    for (int i = 0; i < v.window.rank; i++) {
        firth_node *count = image[i + 2] = v.window.axes[i].output;
        filters[i + 2] = one;
        v.window.axes[i] = (firth_slide){count, one, count, zero, zero, zero, 1, 1};
    }
    v.weights = firth_reshape(w, v.weights, v.x->rank, filters);
    v.x = firth_reshape(w, samples, v.x->rank, image);
    op->outputs[0] = firth_convolve(w, &v);
    return FIRTH_OK;
}

const firth_operator firth_convolution_deformable_operators[] = {
    {"DeformConv", lower_deformable, 19, FIRTH_FLOATS, "TTTtt", 1, 0},
    {0},
};
