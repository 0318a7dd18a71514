/* What maps have done to a column, so that a trained model can do the same to its inputs, or undo
 * it on its results. */
#ifndef FIRTH_DATA_TRANSFORMS_H
#define FIRTH_DATA_TRANSFORMS_H

#include "arrays/array.h"

typedef enum firth_transform_kind {
    FIRTH_TRANSFORM_CAST,    /* to `dtype`; also `labels` */
    FIRTH_TRANSFORM_LOG,     /* log(x + shift[0]) */
    FIRTH_TRANSFORM_AFFINE,  /* (x + shift) * scale */
    FIRTH_TRANSFORM_RESHAPE, /* the same elements in the same order */
    FIRTH_TRANSFORM_RANDOM,  /* flip and jitter, which do nothing in an evaluation */
    FIRTH_TRANSFORM_OTHER,   /* one-hot, chw, resize and the crops */
} firth_transform_kind;

typedef struct firth_transform {
    firth_transform_kind kind;
    const char *text;  /* as it was written: "scale:1/255" */
    firth_dtype dtype; /* of its result */
    bool is_random;    /* also a random crop, which is central in an evaluation */

    /* Of `shift` and `scale`. It broadcasts against a row as in NumPy: (), (3, 1, 1) or (10,). */
    firth_shape shape;
    const double *shift, *scale;
} firth_transform;

typedef FIRTH_LIST(firth_transform) firth_transforms;

/* The maps between a column and the file, array or callback that it comes from, first to last. What
 * they point to lives as long as the frame. */
firth_transforms firth_list_transforms(firth_arena *arena, const firth_frame *frame,
                                       const char *column);

#endif
