/* Sampling on a grid. */
#include "front/onnx/operators/resample/resample.h"

/* GridSample. For each axis, small maps give the taps of each point, which all channels share. */

typedef enum padding { ZEROS, BORDER, REFLECTION } padding;

typedef struct sampling {
    firth_writer *w;
    const firth_tensor *x, *grid;
    firth_filter filter;
    padding padding;
    bool aligns_corners;
    int taps;
    /* Of shape (taps, batch, points...), for each spatial axis of x. A zero has the index -1. */
    const firth_tensor *indices[FIRTH_MAX_RANK], *weights[FIRTH_MAX_RANK];
} sampling;

/* From [-1, 1] to elements. */
static firth_node *position_at(const sampling *s, int axis, firth_node *const *point) {
    firth_writer *w = s->w;
    int last = s->grid->rank - 1;
    firth_node *which = firth_index(w->code, last - axis);
    firth_node *given = firth_at(w, s->grid, firth_inserting(last, point, last, which).of);
    firth_node *one = firth_like(w, given, 1), *half = firth_like(w, given, 0.5);
    firth_node *length = firth_convert(w->pool, given->type, s->x->extents[axis]);
    firth_node *shifted = firth_add(w, given, one);
    if (s->aligns_corners)
        return firth_mul(w, firth_mul(w, shifted, half), firth_sub(w, length, one));
    return firth_mul(w, firth_sub(w, firth_mul(w, shifted, length), one), half);
}

static firth_node *pad_index(const sampling *s, firth_node *index, firth_node *length) {
    firth_writer *w = s->w;
    firth_code *c = w->code;
    if (s->padding == ZEROS)
        return firth_select(w->pool, firth_is_inside(w, index, length), index, firth_index(c, -1));
    if (s->padding == BORDER) return firth_nearest_inside(w, index, length);
    firth_node *period = firth_scale(c, firth_offset(c, length, -s->aligns_corners), 2);
    firth_node *phase = firth_modulo(w->code, index, firth_greatest(c, period, firth_index(c, 1)));
    firth_node *mirrored = firth_offset(c, firth_minus(c, period, phase), -!s->aligns_corners);
    return firth_least(c, phase, mirrored);
}

static void find_taps(sampling *s, int axis) {
    firth_writer *w = s->w;
    firth_code *c = w->code;
    firth_extents shape =
        firth_inserting(s->grid->rank - 1, s->grid->extents, 0, firth_index(c, s->taps));
    int first = 1 - firth_filter_radius(s->filter);
    firth_math rounding = s->filter == FIRTH_NEAREST ? FIRTH_MATH_RINT : FIRTH_MATH_FLOOR;

    firth_map_writer taps = firth_begin_map(w, FIRTH_INT64, shape.rank, shape.of);
    firth_node *base =
        firth_whole_index(w, firth_math_of(w, rounding, position_at(s, axis, taps.at + 1)));
    firth_node *index = firth_plus(c, base, firth_offset(c, taps.at[0], first));
    s->indices[axis] = firth_end_map(w, &taps, pad_index(s, index, s->x->extents[axis]));
    if (s->filter == FIRTH_NEAREST) return;

    taps = firth_begin_map(w, firth_dtype_of(firth_working_type(s->grid->dtype)), shape.rank,
                           shape.of);
    firth_node *position = position_at(s, axis, taps.at + 1);
    firth_node *fraction = firth_sub(w, position, firth_math_of(w, FIRTH_MATH_FLOOR, position));
    firth_node *offset = firth_convert(w->pool, position->type, firth_offset(c, taps.at[0], first));
    s->weights[axis] = firth_end_map(
        w, &taps, firth_filter_weight(w, s->filter, -0.75, firth_sub(w, offset, fraction)));
}

/* The blend along `axis` and those after it, with the taps before it chosen. */
typedef struct blend {
    const sampling *sampling;
    firth_type type;
    int axis;
    firth_extents tap, from;
} blend;

static firth_node *blend_from(blend b);

static firth_node *blend_tap(void *data, firth_node *tap) {
    blend b = *(const blend *)data;
    const sampling *s = b.sampling;
    firth_writer *w = s->w;
    firth_node *zero = firth_index(w->code, 0);
    b.tap.of[0] = tap;
    int axis = b.axis++;
    firth_node *index = firth_at(w, s->indices[axis], b.tap.of);
    b.from.of[axis] = s->padding == ZEROS ? firth_greatest(w->code, index, zero) : index;
    firth_node *value = blend_from(b);
    if (s->weights[axis]) {
        firth_node *weight = firth_at(w, s->weights[axis], b.tap.of);
        value = firth_mul(w, firth_convert(w->pool, b.type, weight), value);
    }
    if (s->padding != ZEROS) return value;
    return firth_select(w->pool, firth_less(w->code, index, zero), firth_like(w, value, 0), value);
}

static firth_node *blend_from(blend b) {
    const sampling *s = b.sampling;
    firth_writer *w = s->w;
    if (b.axis == s->x->rank) return firth_convert(w->pool, b.type, firth_at(w, s->x, b.from.of));
    return firth_sum_terms(w, b.type, firth_index(w->code, s->taps), blend_tap, &b);
}

static firth_status read_sampling(firth_operation *op, sampling *s) {
    firth_writer *w = op->w;
    const firth_tensor *x = op->inputs[0], *grid = op->inputs[1];
    const char *modes = op->opset < 20 ? "bilinear nearest bicubic" : "linear nearest cubic";
    int mode, pad;
    FIRTH_TRY(firth_choice_attribute(op, "mode", modes, &mode));
    FIRTH_TRY(firth_choice_attribute(op, "padding_mode", "zeros border reflection", &pad));
    FIRTH_TRY(firth_check_operand_rank(op, 0, 3, FIRTH_MAX_RANK));
    FIRTH_TRY(firth_check_operand_rank(op, 1, x->rank, x->rank));
    *s = (sampling){w,
                    x,
                    grid,
                    (firth_filter[]){FIRTH_LINEAR, FIRTH_NEAREST, FIRTH_CUBIC}[mode],
                    (padding)pad,
                    .aligns_corners = firth_integer_attribute(op, "align_corners", 0)};
    s->taps = s->filter == FIRTH_NEAREST ? 1 : 2 * firth_filter_radius(s->filter);
    FIRTH_TRY(firth_check_equal(w, x->extents[0], grid->extents[0],
                                "the batches of the input and the grid"));
    return firth_check_equal(w, grid->extents[x->rank - 1], firth_index(w->code, x->rank - 2),
                             "a point's coordinates and the spatial axes");
}

static firth_status lower_grid_sample(firth_operation *op) {
    firth_writer *w = op->w;
    sampling s;
    FIRTH_TRY(read_sampling(op, &s));
    int rank = s.x->rank;
    for (int axis = 2; axis < rank; axis++) {
        firth_node *has_elements = firth_less(w->code, firth_index(w->code, 0), s.x->extents[axis]);
        FIRTH_TRY(firth_check(w, has_elements, "axis %d has nothing to sample", axis));
        find_taps(&s, axis);
    }
    firth_type type = firth_working_type(s.x->dtype);
    if (!firth_is_floating(type) && s.filter != FIRTH_NEAREST) type = FIRTH_F64;

    firth_extents shape = firth_inserting(rank - 1, s.grid->extents, 1, s.x->extents[1]);
    firth_map_writer y = firth_begin_map(w, s.x->dtype, rank, shape.of);
    blend b = {&s, type, 2, firth_replacing(rank, y.at, 1, y.at[0]),
               firth_replacing(rank, y.at, 2, NULL)};
    op->outputs[0] = firth_end_map(w, &y, firth_cast(w, s.x->dtype, blend_from(b)));
    return FIRTH_OK;
}

/* AffineGrid. */

/* From elements to [-1, 1]. A lone element is aligned to the last corner. */
static firth_node *normalised(firth_writer *w, firth_type type, firth_node *index,
                              firth_node *length, bool aligns_corners) {
    firth_code *c = w->code;
    firth_node *steps =
        aligns_corners ? firth_greatest(c, firth_offset(c, length, -1), firth_index(c, 1)) : length;
    firth_node *halves_left =
        firth_offset(c, firth_scale(c, firth_minus(c, length, index), 2), -1 - aligns_corners);
    return firth_div(w, firth_convert(w->pool, type, firth_minus(c, steps, halves_left)),
                     firth_convert(w->pool, type, steps));
}

static firth_status read_grid_shape(firth_operation *op, firth_extents *shape) {
    firth_writer *w = op->w;
    firth_code *c = w->code;
    firth_node *const *theta = op->inputs[0]->extents;
    firth_nodes size;
    FIRTH_TRY(firth_check_operand_rank(op, 0, 3, 3));
    FIRTH_TRY(firth_operand_values(op, 1, &size));
    if (size.count != 4 && size.count != 5)
        return firth_reject(op, "the size must have 4 or 5 elements");
    *shape = (firth_extents){size.count, {theta[0]}};
    *firth_put_nodes(shape->of + 1, size.items + 2, size.count - 2) =
        firth_index(c, size.count - 2);
    FIRTH_TRY(firth_check_extents(w, shape->rank, shape->of));
    FIRTH_TRY(firth_check_equal(w, theta[0], size.items[0], "the batches of theta and the size"));
    FIRTH_TRY(firth_check_equal(w, theta[1], firth_index(c, size.count - 2),
                                "theta's rows and the spatial axes"));
    return firth_check_equal(w, theta[2], firth_index(c, size.count - 1),
                             "theta's columns and its rows plus one");
}

static firth_status lower_affine_grid(firth_operation *op) {
    firth_writer *w = op->w;
    const firth_tensor *theta = op->inputs[0];
    bool aligns_corners = firth_integer_attribute(op, "align_corners", 0);
    firth_extents shape;
    FIRTH_TRY(read_grid_shape(op, &shape));
    int axes = shape.rank - 2;
    firth_map_writer y = firth_begin_map(w, theta->dtype, shape.rank, shape.of);
    firth_node *batch = y.at[0], *row = y.at[axes + 1];
    firth_node *sum = FIRTH_AT(w, theta, batch, row, firth_index(w->code, axes));
    for (int axis = 1; axis <= axes; axis++) {
        firth_node *factor = FIRTH_AT(w, theta, batch, row, firth_index(w->code, axes - axis));
        firth_node *base = normalised(w, sum->type, y.at[axis], shape.of[axis], aligns_corners);
        sum = firth_add(w, sum, firth_mul(w, factor, base));
    }
    op->outputs[0] = firth_end_map(w, &y, sum);
    return FIRTH_OK;
}

const firth_operator firth_grid_operators[] = {
    {"AffineGrid", lower_affine_grid, 20, FIRTH_FLOATS, "TI", 1, 0},
    {"GridSample", lower_grid_sample, 16, FIRTH_ANY_TYPE, "TF", 1, 0},
    {0},
};
