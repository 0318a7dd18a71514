/* Resize and Upsample in each opset: their modes, and each axis's length and scale. */
#include "front/onnx/operators/resample/resize.h"

#include "front/onnx/walk.h"

#include <math.h>
#include <string.h>

typedef enum aspect { STRETCH, NOT_LARGER, NOT_SMALLER } aspect;

static firth_status set_length(const resizing *r, resized_axis *a, firth_node *length) {
    firth_writer *w = r->w;
    a->to = firth_hold_size(w, length);
    return firth_check(w, firth_at_most(w->code, firth_index(w->code, 0), a->to),
                       "a size is negative");
}

/* A scale that is a small number of 256ths gives a length that index arithmetic understands. */
static firth_status set_scale(const resizing *r, resized_axis *a, firth_node *scale) {
    firth_writer *w = r->w;
    firth_code *c = w->code;
    scale = firth_convert(w->pool, FIRTH_F32, scale);
    FIRTH_TRY(
        firth_check(w, firth_below(w, firth_like(w, scale, 0), scale), "a scale must be positive"));
    a->scale = real(r, scale);
    a->factor = 0;
    for (int parts = 1; scale->op == FIRTH_CONSTANT && parts <= 256; parts *= 2) {
        float whole = scale->constant.f32 * (float)parts;
        if (whole != floorf(whole) || whole < 1 || whole > 4096) continue;
        if (parts == 1) a->factor = (int64_t)whole;
        return set_length(
            r, a,
            firth_divide_down(c, firth_scale(c, a->from, (int64_t)whole), firth_index(c, parts)));
    }
    return set_length(
        r, a,
        firth_whole_index(w, firth_mul(w, scale, firth_convert(w->pool, FIRTH_F32, a->from))));
}

static firth_status set_size(const resizing *r, resized_axis *a, firth_node *size) {
    firth_code *c = r->w->code;
    FIRTH_TRY(set_length(r, a, size));
    a->scale = firth_div(r->w, real(r, a->to), real(r, a->from));
    a->factor = 0;
    int64_t from = firth_typical(a->from), factor = from > 0 ? firth_typical(a->to) / from : 0;
    if (a->to == a->from) factor = 1;
    if (factor > 0 && a->to == firth_scale(c, a->from, factor)) {
        a->factor = factor;
        a->scale = number(r, (double)factor);
    }
    return FIRTH_OK;
}

/* The axes that the scales, sizes and region speak of. */
typedef struct chosen_axes {
    int count;
    resized_axis *of[FIRTH_MAX_RANK];
} chosen_axes;

static firth_status keep_aspect(const resizing *r, chosen_axes chosen, aspect policy) {
    firth_writer *w = r->w;
    firth_node *scale = chosen.of[0]->scale;
    for (int i = 1; i < chosen.count; i++) {
        firth_node *pair[] = {scale, chosen.of[i]->scale};
        scale = firth_call_math(w->pool, policy == NOT_LARGER ? FIRTH_MATH_FMIN : FIRTH_MATH_FMAX,
                                pair);
    }
    for (int i = 0; i < chosen.count; i++) {
        resized_axis *a = chosen.of[i];
        firth_node *length =
            firth_math_of(w, FIRTH_MATH_ROUND, firth_mul(w, scale, real(r, a->from)));
        a->scale = scale;
        a->factor = 0;
        FIRTH_TRY(set_length(r, a, firth_whole_index(w, length)));
    }
    return FIRTH_OK;
}

static firth_status set_scales(firth_operation *op, const resizing *r, chosen_axes chosen,
                               firth_nodes scales) {
    if (scales.count != chosen.count)
        return firth_reject(op, "there are %d scales for %d axes", scales.count, chosen.count);
    for (int i = 0; i < chosen.count; i++)
        FIRTH_TRY(set_scale(r, chosen.of[i], scales.items[i]));
    return FIRTH_OK;
}

static firth_status set_sizes(firth_operation *op, const resizing *r, chosen_axes chosen,
                              firth_nodes sizes) {
    int policy;
    FIRTH_TRY(firth_choice_attribute(op, "keep_aspect_ratio_policy",
                                     "stretch not_larger not_smaller", &policy));
    if (sizes.count != chosen.count)
        return firth_reject(op, "there are %d sizes for %d axes", sizes.count, chosen.count);
    for (int i = 0; i < chosen.count; i++)
        FIRTH_TRY(set_size(r, chosen.of[i], sizes.items[i]));
    return policy == STRETCH ? FIRTH_OK : keep_aspect(r, chosen, (aspect)policy);
}

static firth_status set_region(firth_operation *op, const resizing *r, chosen_axes chosen) {
    firth_nodes region;
    FIRTH_TRY(firth_operand_values(op, 1, &region));
    if (region.count && region.count != 2 * chosen.count)
        return firth_reject(op, "roi has %d elements for %d axes", region.count, chosen.count);
    for (int i = 0; i < region.count / 2; i++) {
        chosen.of[i]->start = real(r, region.items[i]);
        chosen.of[i]->end = real(r, region.items[chosen.count + i]);
    }
    return FIRTH_OK;
}

static firth_status choose_axes(firth_operation *op, resizing *r, chosen_axes *chosen) {
    firth_integers axes = firth_integers_attribute(op, "axes");
    int resolved[FIRTH_MAX_RANK];
    FIRTH_TRY(firth_resolve_axes(op, axes.count, axes.items, r->x->rank, resolved));
    chosen->count = axes.count ? axes.count : r->x->rank;
    for (int i = 0; i < chosen->count; i++)
        chosen->of[i] = &r->axes[axes.count ? resolved[i] : i];
    return FIRTH_OK;
}

static firth_status begin_resizing(firth_operation *op, resizing *r, chosen_axes *chosen) {
    const firth_tensor *x = op->inputs[0];
    int filter;
    FIRTH_TRY(firth_choice_attribute(op, "mode", "nearest linear cubic", &filter));
    firth_type type = firth_working_type(x->dtype);
    bool is_wide = type == FIRTH_F64 || (firth_is_integer(type) && firth_type_size(type) > 2);
    *r = (resizing){op->w,
                    x,
                    is_wide && filter != FIRTH_NEAREST ? FIRTH_F64 : FIRTH_F32,
                    (firth_filter)filter,
                    ASYMMETRIC,
                    .rounding = UP_IF_SHRINKING};
    for (int axis = 0; axis < x->rank; axis++)
        r->axes[axis] =
            (resized_axis){x->extents[axis], x->extents[axis], NULL, number(r, 0), number(r, 1), 1};
    return choose_axes(op, r, chosen);
}

static firth_status read_modes(firth_operation *op, resizing *r) {
    int how, round;
    FIRTH_TRY(
        firth_choice_attribute(op, "coordinate_transformation_mode",
                               "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners "
                               "asymmetric tf_half_pixel_for_nn tf_crop_and_resize",
                               &how));
    FIRTH_TRY(firth_choice_attribute(op, "nearest_mode",
                                     "round_prefer_floor round_prefer_ceil floor ceil", &round));
    r->transform = (transform)how;
    r->rounding = (rounding)round;
    r->antialiases = firth_integer_attribute(op, "antialias", 0);
    r->excludes_outside = firth_integer_attribute(op, "exclude_outside", 0);
    r->sharpness = firth_real_attribute(op, "cubic_coeff_a", -0.75);
    r->outside_value = firth_real_attribute(op, "extrapolation_value", 0);
    return FIRTH_OK;
}

/* ONNX's own evaluator aligns the last corner with a length before it is rounded. PyTorch, like
 * most runtimes, rounds first. Of other producers, nothing tells which they mean. */
static firth_status check_corners(firth_operation *op, const resizing *r, chosen_axes chosen) {
    firth_writer *w = r->w;
    if (r->transform != ALIGN_CORNERS ||
        strcmp(op->visit->importer->model->producer, "pytorch") == 0)
        return FIRTH_OK;
    for (int i = 0; i < chosen.count; i++) {
        const resized_axis *a = chosen.of[i];
        if (a->factor) continue;
        firth_node *length = firth_mul(w, firth_convert(w->pool, FIRTH_F32, a->scale),
                                       firth_convert(w->pool, FIRTH_F32, a->from));
        firth_node *is_whole =
            firth_binary(w->pool, FIRTH_EQ, length, firth_convert(w->pool, FIRTH_F32, a->to));
        FIRTH_TRY(firth_check(
            w, firth_either(w->code, is_whole, firth_less(w->code, a->to, firth_index(w->code, 2))),
            "align_corners is ambiguous when a scale gives a length that is not whole, and "
            "runtimes differ; give sizes in place of scales"));
    }
    return FIRTH_OK;
}

static firth_status lower_upsample(firth_operation *op) {
    resizing r;
    chosen_axes chosen;
    firth_nodes scales;
    FIRTH_TRY(begin_resizing(op, &r, &chosen));
    FIRTH_TRY(firth_operand_values(op, 1, &scales));
    firth_reals attribute = firth_reals_attribute(op, "scales");
    FIRTH_EACH (scale, attribute)
        FIRTH_PUSH(op->w->arena, scales, number(&r, *scale));
    FIRTH_TRY(set_scales(op, &r, chosen, scales));
    return firth_resize(op, &r);
}

static firth_status lower_resize(firth_operation *op) {
    if (op->opset < 11) return lower_upsample(op);
    resizing r;
    chosen_axes chosen;
    firth_nodes scales, sizes;
    FIRTH_TRY(begin_resizing(op, &r, &chosen));
    FIRTH_TRY(read_modes(op, &r));
    FIRTH_TRY(firth_operand_values(op, 2, &scales));
    FIRTH_TRY(firth_operand_values(op, 3, &sizes));
    if (!scales.count == !sizes.count)
        return firth_reject(op, "exactly one of scales and sizes must be given");
    if (r.transform == CROP) FIRTH_TRY(set_region(op, &r, chosen));
    FIRTH_TRY(scales.count ? set_scales(op, &r, chosen, scales) : set_sizes(op, &r, chosen, sizes));
    if (scales.count) FIRTH_TRY(check_corners(op, &r, chosen));
    return firth_resize(op, &r);
}

const firth_operator firth_resize_operators[] = {
    {"Resize", lower_resize, 10, FIRTH_ANY_TYPE, "Tffi", 1, 0},
    {"Upsample", lower_upsample, 7, FIRTH_ANY_TYPE, "Tf", 1, 0},
    {0},
};
