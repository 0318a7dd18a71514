/* Pooling over regions of an image whose corners are data. */
#include "front/onnx/operators/resample/resample.h"

#include <math.h>

enum { MOST_SAMPLES = 1 << 15 };

static firth_node *corner(firth_writer *w, const firth_tensor *regions, firth_node *region,
                          int column, double scale) {
    firth_node *given = FIRTH_AT(w, regions, region, firth_index(w->code, column));
    return firth_mul(w, given, firth_like(w, given, scale));
}

/* In [0, most]. */
static firth_node *clamped(firth_writer *w, firth_node *index, firth_node *most) {
    return firth_nearest_inside(w, index, firth_offset(w->code, most, 1));
}

static firth_status check_regions(firth_operation *op, int columns, const int64_t pooled[2],
                                  firth_extents *shape) {
    firth_writer *w = op->w;
    const firth_tensor *x = op->inputs[0], *regions = op->inputs[1];
    FIRTH_TRY(firth_check_operand_rank(op, 0, 4, 4));
    FIRTH_TRY(firth_check_operand_rank(op, 1, 2, 2));
    *shape = (firth_extents){4, {regions->extents[0], x->extents[1]}};
    for (int i = 0; i < 2; i++) {
        if (pooled[i] < 1 || pooled[i] > INT32_MAX)
            return firth_reject(op,
                                "the result's height and width must be positive, and fit 32 bits");
        shape->of[2 + i] = firth_index(w->code, pooled[i]);
    }
    return firth_check_equal(w, regions->extents[1], firth_index(w->code, columns),
                             "the given and the needed columns of the regions");
}

/* A negative number would pass as counting from the end, so it becomes one that is too large. */
static firth_status read_images(firth_operation *op, const firth_tensor *given,
                                const firth_tensor **images) {
    firth_writer *w = op->w;
    firth_node *count = op->inputs[0]->extents[0], *zero = firth_index(w->code, 0);
    firth_map_writer map = firth_begin_map(w, FIRTH_INT64, 1, given->extents);
    firth_node *image = FIRTH_AT(w, given, map.at[0], zero);
    image = firth_is_floating(image->type) ? firth_whole_index(w, image)
                                           : firth_convert(w->pool, FIRTH_I64, image);
    *images = firth_end_map(w, &map,
                            firth_select(w->pool, firth_less(w->code, image, zero), count, image));
    return firth_check_indices(w, *images, count);
}

/* RoiAlign. */

typedef struct alignment {
    firth_writer *w;
    const firth_tensor *x, *regions, *images;
    double scale;
    int64_t samples; /* on each side of a bin; 0 for about one to an element */
    bool takes_max, is_half_pixel;
} alignment;

/* One side of a bin, and its samples. */
typedef struct side {
    firth_node *start, *width, *samples; /* floating */
    firth_node *first, *end;             /* the samples that are worth taking */
    firth_node *length;                  /* of the image */
} side;

/* Samples that miss the image add nothing, so a huge region needs only a few of them. */
static void skip_far_samples(firth_writer *w, side *s) {
    firth_code *c = w->code;
    firth_node *before = firth_sub(w, firth_like(w, s->start, -1), s->start);
    firth_node *missed =
        firth_whole_index(w, firth_div(w, firth_mul(w, before, s->samples), s->width));
    s->first = firth_let(w, firth_nearest_inside(w, firth_offset(c, missed, -2), s->end));
    firth_node *most = firth_offset(c, firth_scale(c, s->length, 2), 8);
    s->end = firth_let(w, firth_least(c, s->end, firth_plus(c, s->first, most)));
}

static side side_of(const alignment *a, const firth_map_writer *y, int axis) {
    firth_writer *w = a->w;
    firth_node *shift = firth_real(w, a->x, a->is_half_pixel ? 0.5 : 0);
    firth_node *low = firth_sub(w, corner(w, a->regions, y->at[0], 3 - axis, a->scale), shift);
    firth_node *high = firth_sub(w, corner(w, a->regions, y->at[0], 5 - axis, a->scale), shift);
    firth_node *whole = firth_sub(w, high, low);
    if (!a->is_half_pixel) whole = firth_no_less_than(w, whole, firth_like(w, whole, 1));

    side s = {.first = firth_index(w->code, 0), .length = a->x->extents[axis]};
    s.width = firth_let(
        w, firth_div(w, whole, firth_convert(w->pool, low->type, y->tensor->extents[axis])));
    s.start = firth_let(
        w,
        firth_add(w, low, firth_mul(w, firth_convert(w->pool, low->type, y->at[axis]), s.width)));
    s.samples = a->samples ? firth_like(w, low, (double)a->samples)
                           : firth_math_of(w, FIRTH_MATH_CEIL, s.width);
    s.end = firth_whole_index(w, s.samples);
    if (!a->samples) skip_far_samples(w, &s);
    return s;
}

typedef struct neighbours {
    firth_node *is_near, *index[2], *weight[2];
} neighbours;

/* Opens the loop over the samples of a side. */
static neighbours begin_samples(firth_writer *w, const side *s) {
    firth_code *c = w->code;
    firth_type type = s->start->type;
    firth_node *sample = firth_convert(w->pool, type, firth_begin_range(w, s->first, s->end));
    firth_node *offset = firth_mul(w, firth_add(w, sample, firth_like(w, sample, 0.5)), s->width);
    firth_node *position = firth_let(w, firth_add(w, s->start, firth_div(w, offset, s->samples)));
    firth_node *length = firth_convert(w->pool, type, s->length), *one = firth_like(w, length, 1);

    neighbours n;
    n.is_near = firth_both(c, firth_binary(w->pool, FIRTH_LE, firth_like(w, one, -1), position),
                           firth_binary(w->pool, FIRTH_LE, position, length));
    position = firth_no_less_than(w, position, firth_like(w, one, 0));
    n.index[0] = firth_let(w, firth_nearest_inside(w, firth_whole_index(w, position), s->length));
    n.index[1] = firth_least(c, firth_offset(c, n.index[0], 1), firth_offset(c, s->length, -1));
    n.weight[1] =
        firth_select(w->pool, firth_equal(w, n.index[0], n.index[1]), firth_like(w, one, 0),
                     firth_sub(w, position, firth_convert(w->pool, type, n.index[0])));
    n.weight[0] = firth_sub(w, one, n.weight[1]);
    return n;
}

/* In the mode `max`, a sample is the largest of its four weighted neighbours. */
static firth_node *take_sample(const alignment *a, firth_node *const *at, neighbours row,
                               neighbours column) {
    firth_writer *w = a->w;
    firth_node *image = FIRTH_AT(w, a->images, at[0]), *sample = NULL;
    for (int i = 0; i < 4; i++) {
        firth_node *value = FIRTH_AT(w, a->x, image, at[1], row.index[i / 2], column.index[i % 2]);
        value = firth_mul(w, firth_mul(w, row.weight[i / 2], column.weight[i % 2]), value);
        sample = sample ? (a->takes_max ? firth_no_less_than : firth_add)(w, sample, value) : value;
    }
    return firth_select(w->pool, firth_both(w->code, row.is_near, column.is_near), sample,
                        firth_like(w, sample, 0));
}

static firth_node *align_bin(const alignment *a, const firth_map_writer *y) {
    firth_writer *w = a->w;
    firth_code *c = w->code;
    side rows = side_of(a, y, 2), columns = side_of(a, y, 3);
    firth_node *total = firth_let(w, firth_real(w, a->x, a->takes_max ? -INFINITY : 0));
    neighbours row = begin_samples(w, &rows), column = begin_samples(w, &columns);
    firth_accumulate(w, a->takes_max ? FIRTH_GREATEST : FIRTH_SUM, total,
                     take_sample(a, y->at, row, column));
    firth_end_loops(w, 2);
    if (!a->takes_max) total = firth_div(w, total, firth_mul(w, rows.samples, columns.samples));
    firth_node *has_samples = firth_both(c, firth_less(c, rows.first, rows.end),
                                         firth_less(c, columns.first, columns.end));
    return firth_select(w->pool, has_samples, total, firth_like(w, total, 0));
}

static firth_status read_alignment(firth_operation *op, alignment *a) {
    int mode, transform;
    FIRTH_TRY(firth_choice_attribute(op, "mode", "avg max", &mode));
    FIRTH_TRY(firth_choice_attribute(op, "coordinate_transformation_mode",
                                     "half_pixel output_half_pixel", &transform));
    *a = (alignment){op->w,
                     op->inputs[0],
                     op->inputs[1],
                     .scale = firth_real_attribute(op, "spatial_scale", 1),
                     .samples = firth_integer_attribute(op, "sampling_ratio", 0),
                     .takes_max = mode == 1,
                     .is_half_pixel = transform == 0 && op->opset >= 16};
    if (a->samples < 0 || a->samples > MOST_SAMPLES)
        return firth_reject(op, "sampling_ratio must be between 0 and %d", MOST_SAMPLES);
    FIRTH_TRY(firth_check_operand_rank(op, 2, 1, 1));
    return read_images(op, op->inputs[2], &a->images);
}

static firth_status lower_roi_align(firth_operation *op) {
    firth_writer *w = op->w;
    firth_code *c = w->code;
    int64_t pooled[] = {firth_integer_attribute(op, "output_height", 1),
                        firth_integer_attribute(op, "output_width", 1)};
    firth_extents shape;
    alignment a;
    FIRTH_TRY(check_regions(op, 4, pooled, &shape));
    FIRTH_TRY(read_alignment(op, &a));
    FIRTH_TRY(firth_check_equal(w, shape.of[0], a.images->extents[0],
                                "the numbers of regions and of batch indices"));
    firth_node *area = firth_times(c, a.x->extents[2], a.x->extents[3]);
    FIRTH_TRY(firth_check(w, firth_less(c, firth_index(c, 0), area), "the image is empty"));
    firth_map_writer y = firth_begin_map(w, a.x->dtype, 4, shape.of);
    op->outputs[0] = firth_end_map(w, &y, align_bin(&a, &y));
    return FIRTH_OK;
}

/* MaxRoiPool. */

typedef struct bounds {
    firth_node *first, *end;
} bounds;

static bounds bin_bounds(firth_operation *op, const firth_map_writer *y, int axis) {
    firth_writer *w = op->w;
    firth_code *c = w->code;
    double scale = firth_real_attribute(op, "spatial_scale", 1);
    firth_node *edges[2];
    for (int i = 0; i < 2; i++) {
        firth_node *edge = corner(w, op->inputs[1], y->at[0], 4 - axis + 2 * i, scale);
        edges[i] = firth_let(w, firth_whole_index(w, firth_math_of(w, FIRTH_MATH_ROUND, edge)));
    }
    firth_node *start = edges[0];
    firth_node *whole =
        firth_greatest(c, firth_offset(c, firth_minus(c, edges[1], start), 1), firth_index(c, 1));
    firth_node *width = firth_div(w, firth_convert(w->pool, FIRTH_F32, whole),
                                  firth_convert(w->pool, FIRTH_F32, y->tensor->extents[axis]));
    for (int i = 0; i < 2; i++) {
        firth_node *edge =
            firth_mul(w, firth_convert(w->pool, FIRTH_F32, firth_offset(c, y->at[axis], i)), width);
        edge = firth_whole_index(w, firth_math_of(w, i ? FIRTH_MATH_CEIL : FIRTH_MATH_FLOOR, edge));
        edges[i] =
            firth_let(w, clamped(w, firth_plus(c, start, edge), op->inputs[0]->extents[axis]));
    }
    return (bounds){edges[0], edges[1]};
}

static firth_status lower_max_roi_pool(firth_operation *op) {
    firth_writer *w = op->w;
    firth_code *c = w->code;
    const firth_tensor *x = op->inputs[0], *images;
    firth_integers pooled = firth_integers_attribute(op, "pooled_shape");
    firth_extents shape;
    if (pooled.count != 2) return firth_reject(op, "pooled_shape must have 2 elements");
    FIRTH_TRY(check_regions(op, 5, pooled.items, &shape));
    FIRTH_TRY(read_images(op, op->inputs[1], &images));

    firth_map_writer y = firth_begin_map(w, x->dtype, 4, shape.of);
    bounds rows = bin_bounds(op, &y, 2), columns = bin_bounds(op, &y, 3);
    firth_node *most = firth_let(w, firth_real(w, x, -INFINITY));
    firth_node *row = firth_begin_range(w, rows.first, rows.end);
    firth_node *column = firth_begin_range(w, columns.first, columns.end);
    firth_accumulate(w, FIRTH_GREATEST, most,
                     FIRTH_AT(w, x, FIRTH_AT(w, images, y.at[0]), y.at[1], row, column));
    firth_end_loops(w, 2);
    firth_node *has_elements = firth_both(c, firth_less(c, rows.first, rows.end),
                                          firth_less(c, columns.first, columns.end));
    op->outputs[0] =
        firth_end_map(w, &y, firth_select(w->pool, has_elements, most, firth_real(w, x, 0)));
    return FIRTH_OK;
}

const firth_operator firth_region_operators[] = {
    {"MaxRoiPool", lower_max_roi_pool, 1, FIRTH_FLOATS, "TT", 1, 0},
    {"RoiAlign", lower_roi_align, 10, FIRTH_FLOATS, "TTI", 1, 0},
    {0},
};
