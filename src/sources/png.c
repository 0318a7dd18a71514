#include "sources/image.h"

#ifdef FIRTH_HAS_PNG

#include <errno.h>
#include <png.h>

typedef struct decoder {
    png_structp png;
    png_infop info;
    const firth_reader *file;
    firth_error *error;
} decoder;

static void leave(png_structp png, const char *reason) {
    const decoder *d = png_get_error_ptr(png);
    firth_describe(d->error, firth_in_file(d->file->path), "cannot decode the image: %s",
                   feof(d->file->stream) ? "the file is cut off" : reason);
    png_longjmp(png, 1);
}

/* Its warnings are about chunks that hold no pixels. */
static void ignore_warning(png_structp png, const char *warning) {
    (void)png, (void)warning;
}

static void destroy(void *data) {
    decoder *d = data;
    png_destroy_read_struct(&d->png, &d->info, NULL);
}

static void read_pixels(const decoder *d, firth_image *image) {
    png_set_expand(d->png);
    png_set_scale_16(d->png);
    png_set_strip_alpha(d->png);
    int passes = png_set_interlace_handling(d->png);
    png_read_update_info(d->png, d->info);
    int64_t row_size = image->width * image->channels;
    image->pixels = FIRTH_NEW_ARRAY(d->file->arena, uint8_t, image->height *row_size);
    for (int pass = 0; pass < passes; pass++)
        for (int64_t y = 0; y < image->height; y++)
            png_read_row(d->png, image->pixels + y * row_size, NULL);
    png_read_end(d->png, NULL);
}

static firth_status decode(const decoder *d, bool wants_pixels, firth_image *image) {
    png_init_io(d->png, d->file->stream);
    png_set_user_limits(d->png, PNG_UINT_31_MAX, PNG_UINT_31_MAX); /* ours has a clearer message */
    png_read_info(d->png, d->info);
    bool has_colour = png_get_color_type(d->png, d->info) & PNG_COLOR_MASK_COLOR;
    *image = (firth_image){png_get_image_height(d->png, d->info),
                           png_get_image_width(d->png, d->info), .channels = has_colour ? 3 : 1};
    FIRTH_TRY(firth_check_image_size(d->file->path, image, d->error));
    if (wants_pixels) read_pixels(d, image);
    return FIRTH_OK;
}

firth_status firth_decode_png(const firth_reader *file, bool wants_pixels, firth_image *image,
                              firth_error *error) {
    decoder *d = FIRTH_NEW(file->arena, decoder);
    *d = (decoder){.file = file, .error = error};
    firth_defer(file->arena, destroy, d);
    d->png = png_create_read_struct(PNG_LIBPNG_VER_STRING, d, leave, ignore_warning);
    d->info = png_create_info_struct(d->png);
    if (!d->info) return firth_fail_memory(error);
    errno = 0;
    if (setjmp(png_jmpbuf(d->png)))
        return errno == ENOMEM ? firth_fail_memory(error) : FIRTH_BAD_INPUT;
    return decode(d, wants_pixels, image);
}

#else

firth_status firth_decode_png(const firth_reader *file, bool wants_pixels, firth_image *image,
                              firth_error *error) {
    (void)wants_pixels, (void)image;
    return firth_fail(error, firth_in_file(file->path), FIRTH_UNSUPPORTED,
                      "this Firth was built without libpng; install libpng-dev and build it again");
}

#endif
