/* The nearest mode is one gather. The others blend along one axis at a time, with each result's
 * taps and weights in small maps. */
#include "front/onnx/operators/resample/resize.h"

#include <math.h>

/* Positions in the input. */

static firth_node *half_pixel(const resizing *r, const resized_axis *a, firth_node *x) {
    firth_node *half = number(r, 0.5);
    return firth_sub(r->w, firth_div(r->w, firth_add(r->w, x, half), a->scale), half);
}

static firth_node *symmetric_offset(const resizing *r, const resized_axis *a) {
    firth_writer *w = r->w;
    firth_node *covered = firth_div(w, real(r, a->to), firth_mul(w, a->scale, real(r, a->from)));
    return firth_mul(w, firth_mul(w, real(r, a->from), number(r, 0.5)),
                     firth_sub(w, number(r, 1), covered));
}

static firth_node *unless_single(const resizing *r, firth_node *length, firth_node *usual,
                                 firth_node *single) {
    return firth_select(r->w->pool, firth_below(r->w, number(r, 1), length), usual, single);
}

static firth_node *corner_aligned(const resizing *r, const resized_axis *a, firth_node *x) {
    firth_writer *w = r->w;
    firth_node *one = number(r, 1), *from = real(r, a->from), *to = real(r, a->to);
    firth_node *position =
        firth_div(w, firth_mul(w, x, firth_sub(w, from, one)), firth_sub(w, to, one));
    return unless_single(r, to, position, number(r, 0));
}

static firth_node *cropped(const resizing *r, const resized_axis *a, firth_node *x) {
    firth_writer *w = r->w;
    firth_node *last = firth_sub(w, real(r, a->from), number(r, 1)), *to = real(r, a->to);
    firth_node *covered = firth_mul(w, firth_mul(w, x, firth_sub(w, a->end, a->start)), last);
    firth_node *position = firth_add(w, firth_mul(w, a->start, last),
                                     firth_div(w, covered, firth_sub(w, to, number(r, 1))));
    firth_node *middle = firth_mul(w, number(r, 0.5), firth_add(w, a->start, a->end));
    return unless_single(r, to, position, firth_mul(w, middle, last));
}

static firth_node *position_of(const resizing *r, const resized_axis *a, firth_node *index) {
    firth_writer *w = r->w;
    firth_node *x = real(r, index);
    switch (r->transform) {
    case HALF_PIXEL: return half_pixel(r, a, x);
    case HALF_PIXEL_SYMMETRIC: return firth_add(w, symmetric_offset(r, a), half_pixel(r, a, x));
    case PYTORCH_HALF_PIXEL:
        return unless_single(r, real(r, a->to), half_pixel(r, a, x), number(r, 0));
    case ALIGN_CORNERS: return corner_aligned(r, a, x);
    case ASYMMETRIC: return firth_div(w, x, a->scale);
    case TF_HALF_PIXEL:
        return firth_select(w->pool, firth_equal(w, a->scale, number(r, 1)), x,
                            firth_div(w, firth_add(w, x, number(r, 0.5)), a->scale));
    default: return cropped(r, a, x);
    }
}

/* The nearest element. */

static firth_node *round_position(const resizing *r, const resized_axis *a, firth_node *position) {
    firth_writer *w = r->w;
    firth_node *down = firth_math_of(w, FIRTH_MATH_FLOOR, position);
    firth_node *up = firth_math_of(w, FIRTH_MATH_CEIL, position);
    firth_node *fraction = firth_sub(w, position, down), *half = number(r, 0.5);
    switch (r->rounding) {
    case HALF_DOWN: return firth_select(w->pool, firth_below(w, half, fraction), up, down);
    case HALF_UP: return firth_select(w->pool, firth_below(w, fraction, half), down, up);
    case DOWN: return down;
    case UP: return up;
    default: return firth_select(w->pool, firth_below(w, a->scale, number(r, 1)), up, down);
    }
}

/* Is each element just repeated `factor` times? */
static bool repeats(const resizing *r, const resized_axis *a) {
    if (!a->factor) return false;
    if (r->transform <= PYTORCH_HALF_PIXEL) return r->rounding <= HALF_UP;
    if (r->transform == TF_HALF_PIXEL) return r->rounding == DOWN;
    return r->transform == ASYMMETRIC && (r->rounding == DOWN || r->rounding == UP_IF_SHRINKING ||
                                          (r->rounding == HALF_DOWN && a->factor == 2));
}

static const firth_tensor *nearest_indices(const resizing *r, const resized_axis *a) {
    firth_map_writer map = firth_begin_map(r->w, FIRTH_INT64, 1, &a->to);
    firth_node *index = firth_whole_index(r->w, round_position(r, a, position_of(r, a, map.at[0])));
    return firth_end_map(r->w, &map, firth_nearest_inside(r->w, index, a->from));
}

static const firth_tensor *take_nearest(const resizing *r) {
    firth_writer *w = r->w;
    const firth_tensor *indices[FIRTH_MAX_RANK] = {0};
    firth_node *extents[FIRTH_MAX_RANK], *from[FIRTH_MAX_RANK];
    int rank = r->x->rank;
    for (int axis = 0; axis < rank; axis++) {
        const resized_axis *a = &r->axes[axis];
        extents[axis] = a->to;
        if (a->scale && !repeats(r, a)) indices[axis] = nearest_indices(r, a);
    }
    firth_map_writer y = firth_begin_map(w, r->x->dtype, rank, extents);
    for (int axis = 0; axis < rank; axis++) {
        firth_node *factor = firth_index(w->code, r->axes[axis].scale ? r->axes[axis].factor : 1);
        from[axis] = indices[axis] ? FIRTH_AT(w, indices[axis], y.at[axis])
                                   : firth_divide_down(w->code, y.at[axis], factor);
    }
    return firth_end_map(w, &y, firth_at(w, r->x, from));
}

/* Blends. */

typedef struct blend {
    const resizing *resizing;
    const resized_axis *along;
    firth_node *squeeze, *radius;          /* antialiasing widens the filter by 1 / squeeze */
    const firth_tensor *indices, *weights; /* of shape (taps, length) */
    const firth_tensor *x;
    int axis;
    firth_node *const *at; /* in the result */
} blend;

static void measure_filter(blend *b) {
    const resizing *r = b->resizing;
    firth_writer *w = r->w;
    firth_node *one = number(r, 1), *scale = b->along->scale;
    b->squeeze = one;
    b->radius = firth_index(w->code, firth_filter_radius(r->filter));
    if (!r->antialiases) return;
    b->squeeze = firth_select(w->pool, firth_below(w, scale, one), scale, one);
    firth_node *reach =
        firth_math_of(w, FIRTH_MATH_CEIL, firth_div(w, real(r, b->radius), b->squeeze));
    firth_node *is_empty = firth_equal(w, b->along->to, firth_index(w->code, 0));
    b->radius = firth_select(w->pool, is_empty, b->radius, firth_whole_index(w, reach));
    b->radius = firth_hold_size(w, b->radius);
}

typedef struct tap {
    firth_node *centre, *index, *weight;
} tap;

static tap tap_of(const blend *b, firth_node *which, firth_node *result) {
    const resizing *r = b->resizing;
    firth_writer *w = r->w;
    firth_code *c = w->code;
    firth_node *position = position_of(r, b->along, result);
    firth_node *below = firth_math_of(w, FIRTH_MATH_FLOOR, position);
    firth_node *offset = firth_minus(c, firth_offset(c, which, 1), b->radius);
    firth_node *distance = firth_sub(w, real(r, offset), firth_sub(w, position, below));
    tap t = {.centre = firth_whole_index(w, below)};
    t.index = firth_plus(c, t.centre, offset);
    t.weight = firth_filter_weight(w, r->filter, r->sharpness, firth_mul(w, distance, b->squeeze));
    if (r->excludes_outside)
        t.weight = firth_select(w->pool, firth_is_inside(w, t.index, b->along->from), t.weight,
                                number(r, 0));
    return t;
}

static const firth_tensor *normalise_weights(const resizing *r, const firth_tensor *weights) {
    firth_writer *w = r->w;
    firth_map_writer map = firth_begin_map(w, weights->dtype, 1, &weights->extents[1]);
    firth_node *sum = firth_let(w, number(r, 0)), *which = firth_begin_for(w, weights->extents[0]);
    firth_accumulate(w, FIRTH_SUM, sum, FIRTH_AT(w, weights, which, map.at[0]));
    firth_end(w);
    firth_node *is_zero = firth_equal(w, sum, number(r, 0));
    const firth_tensor *sums =
        firth_end_map(w, &map, firth_select(w->pool, is_zero, number(r, 1), sum));
    map = firth_begin_map(w, weights->dtype, 2, weights->extents);
    return firth_end_map(w, &map,
                         firth_div(w, firth_at(w, weights, map.at), FIRTH_AT(w, sums, map.at[1])));
}

static void find_taps(blend *b) {
    const resizing *r = b->resizing;
    firth_writer *w = r->w;
    firth_node *extents[] = {firth_scale(w->code, b->radius, 2), b->along->to};
    firth_map_writer map = firth_begin_map(w, firth_dtype_of(r->type), 2, extents);
    b->weights = firth_end_map(w, &map, tap_of(b, map.at[0], map.at[1]).weight);
    if (r->antialiases || r->excludes_outside) b->weights = normalise_weights(r, b->weights);

    /* A tap without weight reads the centre, so that a NaN does not spread through it. */
    map = firth_begin_map(w, FIRTH_INT64, 2, extents);
    tap t = tap_of(b, map.at[0], map.at[1]);
    firth_node *index =
        firth_select(w->pool, firth_equal(w, t.weight, number(r, 0)), t.centre, t.index);
    b->indices = firth_end_map(w, &map, firth_nearest_inside(w, index, b->along->from));
}

static firth_node *blend_tap(void *data, firth_node *which) {
    const blend *b = data;
    firth_writer *w = b->resizing->w;
    firth_node *index = FIRTH_AT(w, b->indices, which, b->at[b->axis]);
    firth_node *value = firth_at(w, b->x, firth_replacing(b->x->rank, b->at, b->axis, index).of);
    return firth_mul(w, FIRTH_AT(w, b->weights, which, b->at[b->axis]), real(b->resizing, value));
}

static const firth_tensor *blend_axis(const resizing *r, const firth_tensor *x, int axis) {
    blend b = {r, &r->axes[axis], .x = x, .axis = axis};
    measure_filter(&b);
    find_taps(&b);
    firth_extents shape = firth_replacing(x->rank, x->extents, axis, b.along->to);
    firth_map_writer y = firth_begin_map(r->w, firth_dtype_of(r->type), x->rank, shape.of);
    b.at = y.at;
    return firth_end_map(r->w, &y,
                         firth_sum_terms(r->w, r->type, b.weights->extents[0], blend_tap, &b));
}

static bool shrinks(const resized_axis *a) {
    return firth_typical(a->to) < firth_typical(a->from);
}

/* The last axis needs gathers, so it goes where the tensor is smallest. */
static const firth_tensor *blend_axes(const resizing *r) {
    const firth_tensor *y = r->x;
    for (int axis = 0; axis < y->rank; axis++)
        if (r->axes[axis].scale && shrinks(&r->axes[axis])) y = blend_axis(r, y, axis);
    for (int axis = y->rank - 1; axis >= 0; axis--)
        if (r->axes[axis].scale && !shrinks(&r->axes[axis])) y = blend_axis(r, y, axis);
    return y;
}

/* Integers are rounded, and saturate. */
static firth_node *as_element(const resizing *r, firth_node *value) {
    firth_writer *w = r->w;
    firth_type type = firth_working_type(r->x->dtype);
    if (firth_is_integer(type) && firth_is_floating(value->type)) {
        double bound = ldexp(1, 8 * firth_type_size(type) - firth_is_signed(type));
        firth_node *low = number(r, firth_is_signed(type) ? -bound : 0);
        firth_node *high = number(r, floor(nextafter(bound, 0)));
        value = firth_math_of(w, FIRTH_MATH_RINT, value);
        value = firth_select(w->pool, firth_below(w, low, value), value, low);
        value = firth_select(w->pool, firth_below(w, value, high), value, high);
    }
    return firth_convert(w->pool, type, value);
}

static const firth_tensor *finish(const resizing *r, const firth_tensor *y) {
    firth_writer *w = r->w;
    if (y->dtype == r->x->dtype && r->transform != CROP) return y;
    firth_map_writer map = firth_begin_map(w, r->x->dtype, y->rank, y->extents);
    firth_node *value = as_element(r, firth_at(w, y, map.at));
    for (int axis = 0; axis < y->rank && r->transform == CROP; axis++) {
        const resized_axis *a = &r->axes[axis];
        if (!a->scale) continue;
        firth_node *position = position_of(r, a, map.at[axis]);
        firth_node *last = real(r, firth_offset(w->code, a->from, -1));
        firth_node *is_outside = firth_either(w->code, firth_below(w, position, number(r, 0)),
                                              firth_below(w, last, position));
        value =
            firth_select(w->pool, is_outside, as_element(r, number(r, r->outside_value)), value);
    }
    return firth_end_map(w, &map, value);
}

static bool is_left_alone(const resizing *r, const resized_axis *a) {
    return a->factor == 1 &&
           (r->transform != CROP || (a->start == number(r, 0) && a->end == number(r, 1)));
}

firth_status firth_resize(firth_operation *op, resizing *r) {
    firth_code *c = op->w->code;
    firth_node *extents[FIRTH_MAX_RANK];
    for (int axis = 0; axis < r->x->rank; axis++) {
        resized_axis *a = &r->axes[axis];
        extents[axis] = a->to;
        if (is_left_alone(r, a)) a->scale = NULL;
        if (!a->scale || a->factor) continue;
        firth_node *has_source = firth_either(c, firth_less(c, firth_index(c, 0), a->from),
                                              firth_equal(op->w, a->to, firth_index(c, 0)));
        FIRTH_TRY(firth_check(op->w, has_source, "axis %d has nothing to resize", axis));
    }
    FIRTH_TRY(firth_check_extents(op->w, r->x->rank, extents));
    op->outputs[0] = finish(r, r->filter == FIRTH_NEAREST ? take_nearest(r) : blend_axes(r));
    return FIRTH_OK;
}
