/* Windows that slide over the axes after a tensor's batch and channels. */
#ifndef FIRTH_FRONT_ONNX_NODES_WINDOW_H
#define FIRTH_FRONT_ONNX_NODES_WINDOW_H

#include "front/onnx/nodes/operator.h"

enum { FIRTH_MOST_WINDOW_AXES = FIRTH_MAX_RANK - 3 }; /* groups need one more */

typedef enum firth_padding {
    FIRTH_GIVEN_PADS,
    FIRTH_SAME_UPPER,
    FIRTH_SAME_LOWER,
    FIRTH_NO_PADS,
} firth_padding;

/* Tap k of window o stands at o * stride + k * dilation - before. */
typedef struct firth_slide {
    firth_node *input, *kernel, *output;
    firth_node *before, *after;
    firth_node *overhang; /* how far a window may reach past the padding, under ceil mode */
    int64_t stride, dilation;
} firth_slide;

typedef struct firth_window {
    int rank;
    firth_padding padding;
    firth_slide axes[FIRTH_MOST_WINDOW_AXES];
} firth_window;

/* Reads `count` numbers that are at least `least`, which is also their default. */
firth_status firth_read_window_list(firth_operation *op, const char *name, int count, int64_t least,
                                    int64_t *values);

/* Reads the attributes. Without `kernel` it needs kernel_shape. The outputs are left open. */
firth_status firth_read_window(firth_operation *op, int rank, firth_node *const *input,
                               firth_node *const *kernel, firth_window *window);

/* Counts the windows, and settles the padding. */
firth_status firth_place_windows(firth_writer *w, firth_window *window, bool rounds_up);

/* The distance from the first tap to just past the last. */
firth_node *firth_span(firth_code *c, const firth_slide *s);

/* Shares padding out between the two ends. The odd element goes last only for SAME_UPPER. */
void firth_share_padding(firth_code *c, firth_slide *s, firth_node *total, firth_padding padding);

/* That the padded copy of `x` is not beyond any memory. */
firth_status firth_check_padding(firth_writer *w, const firth_tensor *x,
                                 const firth_window *window);

/* `x` with `filling` all around it, or `x` itself if no window reaches outside. */
const firth_tensor *firth_pad_for_windows(firth_writer *w, const firth_tensor *x,
                                          const firth_window *window, firth_node *filling);

/* A map over the `count` leading extents and the windows. */
firth_map_writer firth_begin_windows(firth_writer *w, const firth_window *window, firth_dtype dtype,
                                     int count, firth_node *const *leading);

/* Opens a loop for each axis of the window at `at`, and gives the indices of the tap and its place
 * in the padded tensor. firth_end_loops closes them. */
void firth_begin_taps(firth_writer *w, const firth_window *window, firth_node *const *at,
                      firth_node **tap, firth_node **place);

/* Takes a place in the padded tensor to the input's, and returns the test that it is inside. */
firth_node *firth_unpad(firth_code *c, const firth_window *window, firth_node **place);

#endif
