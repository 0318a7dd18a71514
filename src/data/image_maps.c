/* The maps of images. The last two axes of a row are its height and width, and any before them
 * count planes. */
#include "data/convert.h"
#include "data/maps.h"
#include "run/data.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef struct image {
    firth_data data;
    int64_t planes, height, width;
    int64_t size; /* of an element */
} image;

static image image_at(const firth_data *rows, int64_t index) {
    image im = {.data = firth_row_at(rows, index), .planes = 1};
    for (int axis = 0; axis < im.data.rank - 2; axis++)
        im.planes *= im.data.shape[axis];
    im.height = im.data.shape[im.data.rank - 2];
    im.width = im.data.shape[im.data.rank - 1];
    im.size = firth_dtype_size(rows->dtype);
    return im;
}

static int64_t index_of(const image *im, int64_t plane, int64_t y, int64_t x) {
    return (plane * im->height + y) * im->width + x;
}

static char *pixel_at(const image *im, int64_t plane, int64_t y, int64_t x) {
    return (char *)im->data.elements + index_of(im, plane, y, x) * im->size;
}

/* Copies elements that lie `stride` of them apart. */
static void copy_spaced(char *to, const char *from, int64_t stride, int64_t count, int64_t size) {
    for (int64_t i = 0; size == 1 && i < count; i++)
        to[i] = from[i * stride];
    for (int64_t i = 0; size == 4 && i < count; i++)
        memcpy(to + i * 4, from + i * stride * 4, 4);
    for (int64_t i = 0; size != 1 && size != 4 && i < count; i++)
        memcpy(to + i * size, from + i * stride * size, (size_t)size);
}

/* Bytes are rounded, and kept within their range. */
static void store_pixels(const image *im, int64_t first, int64_t count, double *run) {
    for (int64_t i = 0; im->data.dtype == FIRTH_UINT8 && i < count; i++)
        run[i] = run[i] < 0 ? 0 : run[i] > UINT8_MAX ? UINT8_MAX : run[i] + 0.5;
    firth_store_run(&im->data, first, count, run);
}

static firth_status shape_images(firth_piece *piece, int64_t height, int64_t width) {
    firth_data form = firth_row_at(&piece->inputs[0], 0);
    form.shape[form.rank - 2] = height;
    form.shape[form.rank - 1] = width;
    return firth_shape_piece(piece, &form);
}

bool firth_has_channels_last(const firth_column_info *info) {
    enum { MOST_CHANNELS = 4 };
    if (info->rank != 3) return false;
    int64_t first = info->shape[0], last = info->shape[2];
    return (last == 1 || last == 3 || last == MOST_CHANNELS) &&
           (first > MOST_CHANNELS || first == FIRTH_UNKNOWN_EXTENT);
}

static firth_status start_image_map(firth_mapping *m, firth_compute *compute) {
    const firth_column_info *info = &m->input->info;
    m->column->compute = compute;
    m->column->is_image = true;
    if (info->rank < 2)
        return firth_refuse_map(m, "needs a height and a width, but the rows have the shape %s",
                                firth_show_shape(info->rank, info->shape, NULL).text);
    if (firth_has_channels_last(info))
        return firth_refuse_map(m,
                                "needs channels first, but the rows have the shape %s; put chw "
                                "before it",
                                firth_show_shape(info->rank, info->shape, NULL).text);
    return FIRTH_OK;
}

/* Channels */

static firth_status move_channels(firth_piece *piece) {
    firth_data hwc = firth_row_at(&piece->inputs[0], 0);
    int64_t channels = hwc.shape[2];
    firth_data chw = {hwc.dtype, 3, .shape = {channels, hwc.shape[0], hwc.shape[1]}};
    FIRTH_TRY(firth_shape_piece(piece, &chw));
    for (int64_t i = 0; i < piece->count; i++) {
        const char *from = firth_row_at(&piece->inputs[0], i).elements;
        image to = image_at(&piece->result, i);
        for (int64_t c = 0; c < channels; c++)
            copy_spaced(pixel_at(&to, c, 0, 0), from + c * to.size, channels, to.height * to.width,
                        to.size);
    }
    return FIRTH_OK;
}

firth_status firth_make_chw(firth_mapping *m) {
    const firth_column_info *hwc = &m->input->info;
    if (*m->argument) return firth_refuse_argument(m);
    if (hwc->rank != 3)
        return firth_refuse_map(m, "needs rows with a height, a width and channels");
    for (int axis = 0; axis < 3; axis++)
        m->column->info.shape[axis] = hwc->shape[(axis + 2) % 3];
    m->column->compute = move_channels;
    m->column->is_image = true;
    return FIRTH_OK;
}

/* Resizing */

typedef struct resizing {
    int64_t sides[2]; /* or the shorter side, and 0 */
    bool is_nearest;
} resizing;

static void choose_sides(const resizing *r, int64_t height, int64_t width, int64_t *sides) {
    int64_t shorter = height < width ? height : width;
    sides[0] = r->sides[1] ? r->sides[0] : r->sides[0] * height / shorter;
    sides[1] = r->sides[1] ? r->sides[1] : r->sides[0] * width / shorter;
}

/* The pixels along one axis that a new one is the weighted mean of. */
typedef struct taps {
    int64_t first, count;
    double *weights;
} taps;

/* A triangle, which widens when the image shrinks so that every pixel counts. */
static const taps *make_taps(firth_arena *arena, int64_t from, int64_t to) {
    taps *all = FIRTH_NEW_ARRAY(arena, taps, to);
    double step = (double)from / (double)to, reach = fmax(step, 1);
    for (taps *t = all; t < all + to; t++) {
        double centre = ((double)(t - all) + 0.5) * step, total = 0;
        t->first = (int64_t)fmax(centre - reach + 0.5, 0);
        t->count = (int64_t)fmin(centre + reach + 0.5, (double)from) - t->first;
        t->weights = FIRTH_NEW_ARRAY(arena, double, t->count);
        for (int64_t k = 0; k < t->count; k++) {
            t->weights[k] = fmax(1 - fabs((double)(t->first + k) + 0.5 - centre) / reach, 0);
            total += t->weights[k];
        }
        for (int64_t k = 0; k < t->count; k++)
            t->weights[k] /= total;
    }
    return all;
}

static void blend_lines(const image *from, int64_t plane, const taps *t, double *restrict line,
                        double *restrict blend) {
    int64_t width = from->width;
    memset(blend, 0, (size_t)width * sizeof *blend);
    for (int64_t k = 0; k < t->count; k++) {
        firth_load_run(&from->data, index_of(from, plane, t->first + k, 0), width, line);
        for (int64_t x = 0; x < width; x++)
            blend[x] += t->weights[k] * line[x];
    }
}

static firth_status resize_smoothly(firth_arena *arena, void *data, firth_error *error) {
    (void)error;
    const firth_piece *piece = data;
    image from = image_at(&piece->inputs[0], 0), to = image_at(&piece->result, 0);
    const taps *down = make_taps(arena, from.height, to.height);
    const taps *across = make_taps(arena, from.width, to.width);
    double *line = FIRTH_NEW_ARRAY(arena, double, from.width + to.width);
    double *blend = FIRTH_NEW_ARRAY(arena, double, from.width);
    for (int64_t plane = 0; plane < piece->count * from.planes; plane++)
        for (int64_t y = 0; y < to.height; y++) {
            blend_lines(&from, plane, &down[y], line, blend);
            for (int64_t x = 0; x < to.width; x++) {
                double sum = 0;
                for (int64_t k = 0; k < across[x].count; k++)
                    sum += across[x].weights[k] * blend[across[x].first + k];
                line[x] = sum;
            }
            store_pixels(&to, index_of(&to, plane, y, 0), to.width, line);
        }
    return FIRTH_OK;
}

static void resize_to_nearest(const firth_piece *piece) {
    image from = image_at(&piece->inputs[0], 0), to = image_at(&piece->result, 0);
    for (int64_t plane = 0; plane < piece->count * from.planes; plane++)
        for (int64_t y = 0; y < to.height; y++) {
            const char *line =
                pixel_at(&from, plane, (2 * y + 1) * from.height / (2 * to.height), 0);
            for (int64_t x = 0; x < to.width; x++)
                memcpy(pixel_at(&to, plane, y, x),
                       line + (2 * x + 1) * from.width / (2 * to.width) * to.size, (size_t)to.size);
        }
}

static firth_status resize(firth_piece *piece) {
    const resizing *r = piece->column->data;
    image from = image_at(&piece->inputs[0], 0);
    if (!from.height || !from.width) return firth_refuse_row(piece, 0, "the image is empty");
    int64_t sides[2];
    choose_sides(r, from.height, from.width, sides);
    FIRTH_TRY(shape_images(piece, sides[0], sides[1]));
    if (!r->is_nearest) return firth_with_scratch(piece, resize_smoothly, piece);
    resize_to_nearest(piece);
    return FIRTH_OK;
}

static firth_status make_resizing(firth_mapping *m, bool is_nearest) {
    FIRTH_TRY(start_image_map(m, resize));
    resizing *r = FIRTH_NEW(m->arena, resizing);
    r->is_nearest = is_nearest;
    m->column->data = r;
    if (!firth_take_extents(&m->argument, 2, r->sides) || *m->argument)
        return firth_refuse_argument(m);
    int64_t *sides = m->column->info.shape + m->column->info.rank - 2;
    if (r->sides[1] || (sides[0] > 0 && sides[1] > 0))
        choose_sides(r, sides[0], sides[1], sides);
    else
        sides[0] = sides[1] = FIRTH_UNKNOWN_EXTENT;
    return FIRTH_OK;
}

static bool holds_shades(firth_dtype dtype) {
    return dtype == FIRTH_UINT8 || firth_is_floating_dtype(dtype);
}

firth_status firth_make_resize(firth_mapping *m) {
    if (holds_shades(m->input->info.dtype)) return make_resizing(m, false);
    return firth_refuse_map(m, "blends uint8 or floating pixels; cast them, or use resize-nearest");
}

firth_status firth_make_resize_nearest(firth_mapping *m) {
    return make_resizing(m, true);
}

/* Cropping */

typedef struct cropping {
    int64_t sides[2], padding;
} cropping;

/* The window's corner may lie outside the image, which is taken to be zero there. */
static void copy_window(const image *from, int64_t top, int64_t left, const image *to) {
    memset(to->data.elements, 0, (size_t)firth_data_size(&to->data));
    int64_t first = left < 0 ? -left : 0;
    int64_t end = from->width - left < to->width ? from->width - left : to->width;
    for (int64_t plane = 0; first < end && plane < to->planes; plane++)
        for (int64_t y = top < 0 ? -top : 0; y < to->height && top + y < from->height; y++)
            memcpy(pixel_at(to, plane, y, first), pixel_at(from, plane, top + y, left + first),
                   (size_t)((end - first) * to->size));
}

static firth_status crop(firth_piece *piece) {
    const cropping *c = piece->column->data;
    FIRTH_TRY(shape_images(piece, c->sides[0], c->sides[1]));
    bool is_random = piece->column->transform->is_random && !piece->evaluation;
    for (int64_t i = 0; i < piece->count; i++) {
        image from = image_at(&piece->inputs[0], i), to = image_at(&piece->result, i);
        firth_row row = firth_row_of(piece, i);
        int64_t corner[2];
        for (int axis = 0; axis < 2; axis++) {
            int64_t slack = (axis ? from.width : from.height) + 2 * c->padding - c->sides[axis];
            if (slack < 0)
                return firth_refuse_row(
                    piece, i, "the image is %" PRId64 "x%" PRId64 ", which is too small for %s",
                    from.height, from.width, piece->column->transform->text);
            double draw = firth_draw_uniform(&row, (uint64_t)axis);
            corner[axis] =
                (is_random ? (int64_t)(draw * (double)(slack + 1)) : slack / 2) - c->padding;
        }
        copy_window(&from, corner[0], corner[1], &to);
    }
    return FIRTH_OK;
}

firth_status firth_make_crop(firth_mapping *m) {
    FIRTH_TRY(start_image_map(m, crop));
    cropping *c = FIRTH_NEW(m->arena, cropping);
    m->column->data = c;
    if (!firth_take_extents(&m->argument, 2, c->sides) ||
        (firth_take_sign(&m->argument, '+') && !firth_take_count(&m->argument, &c->padding)) ||
        *m->argument)
        return firth_refuse_argument(m);
    if (!c->sides[1]) c->sides[1] = c->sides[0];
    memcpy(m->column->info.shape + m->column->info.rank - 2, c->sides, sizeof c->sides);
    return FIRTH_OK;
}

firth_status firth_make_random_crop(firth_mapping *m) {
    m->transform->is_random = true;
    return firth_make_crop(m);
}

/* Flipping */

static firth_status flip(firth_piece *piece, bool is_vertical) {
    FIRTH_TRY(firth_shape_like_input(piece));
    for (int64_t i = 0; i < piece->count; i++) {
        image from = image_at(&piece->inputs[0], i), to = image_at(&piece->result, i);
        firth_row row = firth_row_of(piece, i);
        if (piece->evaluation || !to.width || firth_draw_uniform(&row, is_vertical) < 0.5) {
            memcpy(to.data.elements, from.data.elements, (size_t)firth_data_size(&to.data));
            continue;
        }
        for (int64_t plane = 0; plane < to.planes; plane++)
            for (int64_t y = 0; y < to.height; y++)
                copy_spaced(pixel_at(&to, plane, y, 0),
                            is_vertical ? pixel_at(&from, plane, to.height - 1 - y, 0)
                                        : pixel_at(&from, plane, y, to.width - 1),
                            is_vertical ? 1 : -1, to.width, to.size);
    }
    return FIRTH_OK;
}

static firth_status flip_horizontally(firth_piece *piece) {
    return flip(piece, false);
}

static firth_status flip_vertically(firth_piece *piece) {
    return flip(piece, true);
}

firth_status firth_make_flip(firth_mapping *m) {
    m->transform->is_random = true;
    if (strcmp(m->argument, "vertical") == 0) return start_image_map(m, flip_vertically);
    if (*m->argument && strcmp(m->argument, "horizontal") != 0) return firth_refuse_argument(m);
    return start_image_map(m, flip_horizontally);
}

/* Colour jitter */

enum { BRIGHTNESS, CONTRAST, SATURATION, HUE, JITTERS };
enum { COLOURS = 3 };

static const double luma[COLOURS] = {0.299, 0.587, 0.114}; /* as in ITU-R BT.601 */

static double mean_of_plane(const image *im, int64_t plane) {
    int64_t count = im->height * im->width;
    double run[FIRTH_RUN_LENGTH], sum = 0;
    for (int64_t first = 0; first < count; first += FIRTH_RUN_LENGTH) {
        int64_t length = firth_run_at(first, count);
        firth_load_run(&im->data, plane * count + first, length, run);
        for (int64_t i = 0; i < length; i++)
            sum += run[i];
    }
    return sum / (double)count;
}

/* All four changes are linear, so together they are one matrix and one offset. */
typedef struct recolouring {
    int colours;
    double matrix[COLOURS][COLOURS], offset;
} recolouring;

/* Brightness scales, contrast blends with the image's mean grey, saturation blends with the pixel's
 * own grey, and hue turns about the axis of greys. */
static recolouring draw_recolouring(const double *amounts, const firth_row *row, const image *im) {
    double change[JITTERS];
    for (int i = 0; i < JITTERS; i++)
        change[i] = amounts[i] * (2 * firth_draw_uniform(row, (uint64_t)i) - 1);
    double brightness = 1 + change[BRIGHTNESS], gain = brightness * (1 + change[CONTRAST]);
    if (im->planes < COLOURS)
        return (recolouring){1, {{gain}}, (brightness - gain) * mean_of_plane(im, 0)};
    recolouring r = {.colours = COLOURS};
    double saturation = 1 + change[SATURATION], angle = 2 * M_PI * change[HUE];
    for (int to = 0; to < COLOURS; to++) {
        r.offset += (brightness - gain) * luma[to] * mean_of_plane(im, to);
        for (int from = 0; from < COLOURS; from++) {
            double turn = (1 + 2 * cos(angle + 2 * M_PI * (from - to) / COLOURS)) / COLOURS;
            r.matrix[to][from] = gain * (saturation * turn + (1 - saturation) * luma[from]);
        }
    }
    return r;
}

static void recolour(const recolouring *r, const image *from, const image *to) {
    int64_t count = to->height * to->width;
    double old[COLOURS][FIRTH_RUN_LENGTH], run[FIRTH_RUN_LENGTH];
    for (int64_t first = 0; first < count; first += FIRTH_RUN_LENGTH) {
        int64_t length = firth_run_at(first, count);
        for (int c = 0; c < r->colours; c++)
            firth_load_run(&from->data, c * count + first, length, old[c]);
        for (int c = 0; c < r->colours; c++) {
            for (int64_t i = 0; i < length; i++)
                run[i] = r->offset;
            for (int other = 0; other < r->colours; other++)
                for (int64_t i = 0; i < length; i++)
                    run[i] += r->matrix[c][other] * old[other][i];
            store_pixels(to, c * count + first, length, run);
        }
    }
}

/* A plane after the colours is opacity, and stays. */
static firth_status jitter(firth_piece *piece) {
    FIRTH_TRY(firth_shape_like_input(piece));
    memcpy(piece->result.elements, piece->inputs[0].elements,
           (size_t)firth_data_size(&piece->result));
    for (int64_t i = 0; !piece->evaluation && i < piece->count; i++) {
        image from = image_at(&piece->inputs[0], i), to = image_at(&piece->result, i);
        if (from.planes < 1 || from.planes > COLOURS + 1)
            return firth_refuse_row(piece, i, "jitter takes 1 to 4 channels, not %" PRId64,
                                    from.planes);
        firth_row row = firth_row_of(piece, i);
        recolouring r = draw_recolouring(piece->column->data, &row, &from);
        recolour(&r, &from, &to);
    }
    return FIRTH_OK;
}

firth_status firth_make_jitter(firth_mapping *m) {
    FIRTH_TRY(start_image_map(m, jitter));
    if (!holds_shades(m->input->info.dtype))
        return firth_refuse_map(m, "needs uint8 or floating pixels");
    double *amounts = FIRTH_NEW_ARRAY(m->arena, double, JITTERS);
    int count = 0;
    do {
        if (count == JITTERS || !firth_take_number(&m->argument, &amounts[count]) ||
            amounts[count] < 0 || amounts[count] > 1)
            return firth_refuse_argument(m);
        count++;
    } while (firth_take_sign(&m->argument, '/'));
    if (*m->argument) return firth_refuse_argument(m);
    if (count == 1) amounts[CONTRAST] = amounts[SATURATION] = amounts[BRIGHTNESS];
    m->column->data = amounts;
    m->transform->is_random = true;
    return FIRTH_OK;
}
