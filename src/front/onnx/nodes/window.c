#include "front/onnx/nodes/window.h"

#include <inttypes.h>

firth_status firth_read_window_list(firth_operation *op, const char *name, int count, int64_t least,
                                    int64_t *values) {
    firth_integers list = firth_integers_attribute(op, name);
    if (list.count && list.count != count)
        return firth_reject(op, "%s has %d numbers, but should have %d", name, list.count, count);
    for (int i = 0; i < count; i++) {
        values[i] = list.count ? list.items[i] : least;
        if (values[i] < least || values[i] > INT32_MAX)
            return firth_reject(op, "%s holds %" PRId64 ", which is not from %" PRId64 " to %d",
                                name, values[i], least, INT32_MAX);
    }
    return FIRTH_OK;
}

static firth_status read_kernel(firth_operation *op, firth_node *const *kernel,
                                firth_window *window) {
    firth_writer *w = op->w;
    int64_t stated[FIRTH_MOST_WINDOW_AXES] = {0};
    bool is_stated = firth_integers_attribute(op, "kernel_shape").count > 0;
    if (!kernel && !is_stated) return firth_reject(op, "the attribute kernel_shape is missing");
    FIRTH_TRY(firth_read_window_list(op, "kernel_shape", window->rank, 1, stated));
    for (int i = 0; i < window->rank; i++) {
        firth_node *extent = is_stated ? firth_index(w->code, stated[i]) : kernel[i];
        if (kernel)
            FIRTH_TRY(
                firth_check_equal(w, extent, kernel[i], "kernel_shape and the weights' shape"));
        firth_node *fits =
            firth_both(w->code, firth_less(w->code, firth_index(w->code, 0), extent),
                       firth_at_most(w->code, extent, firth_index(w->code, INT32_MAX)));
        FIRTH_TRY(firth_check(w, fits, "the kernel is empty or too large along axis %d", i + 2));
        window->axes[i].kernel = extent;
    }
    return FIRTH_OK;
}

firth_status firth_read_window(firth_operation *op, int rank, firth_node *const *input,
                               firth_node *const *kernel, firth_window *window) {
    if (rank < 1) return firth_reject(op, "the input has no axis after its batch and channels");
    if (rank > FIRTH_MOST_WINDOW_AXES)
        return firth_refuse(op, "a window may have at most %d axes", FIRTH_MOST_WINDOW_AXES);
    firth_code *c = op->w->code;
    int64_t strides[FIRTH_MOST_WINDOW_AXES] = {0}, dilations[FIRTH_MOST_WINDOW_AXES] = {0};
    int64_t pads[2 * FIRTH_MOST_WINDOW_AXES] = {0};
    int padding = 0;
    FIRTH_TRY(firth_read_window_list(op, "strides", rank, 1, strides));
    FIRTH_TRY(firth_read_window_list(op, "dilations", rank, 1, dilations));
    if (*firth_text_attribute(op, "auto_pad", ""))
        FIRTH_TRY(
            firth_choice_attribute(op, "auto_pad", "NOTSET SAME_UPPER SAME_LOWER VALID", &padding));
    if (padding == FIRTH_GIVEN_PADS)
        FIRTH_TRY(firth_read_window_list(op, "pads", 2 * rank, 0, pads));
    *window = (firth_window){.rank = rank, .padding = padding};
    for (int i = 0; i < rank; i++)
        window->axes[i] = (firth_slide){.input = input[i],
                                        .before = firth_index(c, pads[i]),
                                        .after = firth_index(c, pads[rank + i]),
                                        .overhang = firth_index(c, 0),
                                        .stride = strides[i],
                                        .dilation = dilations[i]};
    return read_kernel(op, kernel, window);
}

firth_node *firth_span(firth_code *c, const firth_slide *s) {
    return firth_offset(c, firth_scale(c, s->kernel, s->dilation), 1 - s->dilation);
}

static firth_node *padded_extent(firth_code *c, const firth_slide *s) {
    return firth_plus(c, firth_plus(c, s->input, s->overhang), firth_plus(c, s->before, s->after));
}

/* How far the last window reaches past the padding so far. */
static firth_node *shortfall(firth_code *c, const firth_slide *s) {
    firth_node *last = firth_scale(c, firth_offset(c, s->output, -1), s->stride);
    return firth_minus(c, firth_plus(c, last, firth_span(c, s)), padded_extent(c, s));
}

void firth_share_padding(firth_code *c, firth_slide *s, firth_node *total, firth_padding padding) {
    total = firth_greatest(c, total, firth_index(c, 0));
    firth_node *half = firth_divide_down(c, total, firth_index(c, 2));
    s->before = padding == FIRTH_SAME_UPPER ? half : firth_minus(c, total, half);
    s->after = firth_minus(c, total, s->before);
}

static void place_along(firth_code *c, firth_slide *s, firth_padding padding, bool rounds_up) {
    firth_node *stride = firth_index(c, s->stride);
    if (padding == FIRTH_SAME_UPPER || padding == FIRTH_SAME_LOWER) {
        s->output = firth_divide_up(c, s->input, stride);
        firth_share_padding(c, s, shortfall(c, s), padding);
        return;
    }
    firth_node *room = firth_minus(c, padded_extent(c, s), firth_span(c, s));
    s->output =
        firth_offset(c, (rounds_up ? firth_divide_up : firth_divide_down)(c, room, stride), 1);
    if (!rounds_up) return;
    /* No window starts after the input. */
    firth_node *starts = firth_divide_up(c, firth_plus(c, s->input, s->before), stride);
    s->output = firth_least(c, s->output, starts);
    firth_node *reach = firth_greatest(c, shortfall(c, s), firth_index(c, 0));
    s->overhang = reach->op == FIRTH_CONSTANT ? reach : firth_index(c, s->stride - 1);
}

firth_status firth_place_windows(firth_writer *w, firth_window *window, bool rounds_up) {
    firth_code *c = w->code;
    for (int i = 0; i < window->rank; i++) {
        firth_slide *s = &window->axes[i];
        place_along(c, s, window->padding, rounds_up);
        s->before = firth_simplified(w, s->before);
        s->after = firth_simplified(w, s->after);
        firth_node *fewest = firth_least(c, s->input, firth_index(c, 1));
        FIRTH_TRY(firth_check(w, firth_at_most(c, fewest, s->output),
                              "the window is larger than the padded input along axis %d", i + 2));
    }
    return FIRTH_OK;
}

firth_node *firth_unpad(firth_code *c, const firth_window *window, firth_node **place) {
    firth_node *is_inside = firth_truth(c, true);
    for (int i = 0; i < window->rank; i++) {
        const firth_slide *s = &window->axes[i];
        place[i] = firth_minus(c, place[i], s->before);
        if (!firth_is_constant(s->before, 0))
            is_inside = firth_both(c, is_inside, firth_at_most(c, firth_index(c, 0), place[i]));
        if (!firth_is_constant(s->after, 0) || !firth_is_constant(s->overhang, 0))
            is_inside = firth_both(c, is_inside, firth_less(c, place[i], s->input));
    }
    return is_inside;
}

firth_status firth_check_padding(firth_writer *w, const firth_tensor *x,
                                 const firth_window *window) {
    firth_tensor shape = *x;
    for (int i = 0; i < window->rank; i++)
        shape.extents[i + 2] = padded_extent(w->code, &window->axes[i]);
    return firth_check_extents(w, shape.rank, shape.extents);
}

const firth_tensor *firth_pad_for_windows(firth_writer *w, const firth_tensor *x,
                                          const firth_window *window, firth_node *filling) {
    firth_node *extents[FIRTH_MAX_RANK] = {x->extents[0], x->extents[1]};
    bool grows = false;
    for (int i = 0; i < window->rank; i++) {
        extents[i + 2] = padded_extent(w->code, &window->axes[i]);
        grows |= extents[i + 2] != window->axes[i].input;
    }
    if (!grows) return x;
    firth_map_writer y = firth_begin_map(w, x->dtype, x->rank, extents), source = y;
    firth_node *value = firth_let(w, filling);
    firth_begin_when(w, firth_unpad(w->code, window, source.at + 2));
    firth_set(w, value, firth_at(w, x, source.at));
    firth_end(w);
    return firth_end_map(w, &y, value);
}

firth_map_writer firth_begin_windows(firth_writer *w, const firth_window *window, firth_dtype dtype,
                                     int count, firth_node *const *leading) {
    firth_node *extents[FIRTH_MAX_RANK] = {0};
    for (int axis = 0; axis < count + window->rank; axis++)
        extents[axis] = axis < count ? leading[axis] : window->axes[axis - count].output;
    return firth_begin_map(w, dtype, count + window->rank, extents);
}

void firth_begin_taps(firth_writer *w, const firth_window *window, firth_node *const *at,
                      firth_node **tap, firth_node **place) {
    firth_code *c = w->code;
    for (int i = 0; i < window->rank; i++) {
        const firth_slide *s = &window->axes[i];
        tap[i] = firth_begin_for(w, s->kernel);
        place[i] =
            firth_plus(c, firth_scale(c, at[i], s->stride), firth_scale(c, tap[i], s->dilation));
    }
}
