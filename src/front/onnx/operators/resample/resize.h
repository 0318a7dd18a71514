/* A Resize or an Upsample once its attributes and inputs are read. */
#ifndef FIRTH_FRONT_ONNX_OPERATORS_RESAMPLE_RESIZE_H
#define FIRTH_FRONT_ONNX_OPERATORS_RESAMPLE_RESIZE_H

#include "front/onnx/operators/resample/resample.h"

/* In the order of the attributes' choices. */
typedef enum transform {
    HALF_PIXEL,
    HALF_PIXEL_SYMMETRIC,
    PYTORCH_HALF_PIXEL,
    ALIGN_CORNERS,
    ASYMMETRIC,
    TF_HALF_PIXEL,
    CROP,
} transform;

typedef enum rounding { HALF_DOWN, HALF_UP, DOWN, UP, UP_IF_SHRINKING } rounding;

typedef struct resized_axis {
    firth_node *from, *to;   /* lengths */
    firth_node *scale;       /* NULL if the axis is left alone */
    firth_node *start, *end; /* of a crop, as fractions */
    int64_t factor;          /* the scale if it is a whole constant, or 0 */
} resized_axis;

typedef struct resizing {
    firth_writer *w;
    const firth_tensor *x;
    firth_type type; /* of positions and weights */
    firth_filter filter;
    transform transform;
    rounding rounding;
    bool antialiases, excludes_outside;
    double sharpness, outside_value;
    resized_axis axes[FIRTH_MAX_RANK];
} resizing;

static inline firth_node *real(const resizing *r, firth_node *value) {
    return firth_convert(r->w->pool, r->type, value);
}

static inline firth_node *number(const resizing *r, double value) {
    return real(r, firth_constant(r->w->pool, FIRTH_F64, (firth_scalar){.f64 = value}));
}

/* Sets the node's output. */
firth_status firth_resize(firth_operation *op, resizing *r);

#endif
