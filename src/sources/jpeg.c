#include "sources/image.h"

#ifdef FIRTH_HAS_JPEG

#include <jpeglib.h>
#include <setjmp.h>

#include <jerror.h>

typedef struct decoder {
    struct jpeg_decompress_struct jpeg; /* first, since callbacks are given only this */
    struct jpeg_error_mgr faults;
    jmp_buf on_fault;
} decoder;

static void leave(j_common_ptr jpeg) {
    longjmp(((decoder *)jpeg)->on_fault, 1);
}

/* libjpeg only warns of a file that is cut off or corrupt, and makes up the pixels. */
static void heed_warning(j_common_ptr jpeg, int level) {
    int code = jpeg->err->msg_code;
    bool is_harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR ||
                       code == JWRN_ADOBE_XFORM || code == JWRN_NOT_SEQUENTIAL;
    if (level < 0 && !is_harmless) leave(jpeg);
}

static void destroy(void *jpeg) {
    jpeg_destroy_decompress(jpeg);
}

/* The inks are stored inverted, as Adobe has them. */
static void convert_inks(const uint8_t *cmyk, int64_t width, uint8_t *rgb) {
    for (int64_t x = 0; x < width; x++, cmyk += 4)
        for (int channel = 0; channel < 3; channel++)
            *rgb++ = (uint8_t)((cmyk[channel] * cmyk[3] + 127) / 255);
}

static void read_pixels(firth_arena *arena, j_decompress_ptr jpeg, firth_image *image) {
    int64_t row_size = image->width * image->channels;
    image->pixels = FIRTH_NEW_ARRAY(arena, uint8_t, image->height *row_size);
    uint8_t *inks = jpeg->out_color_space == JCS_CMYK
                        ? FIRTH_NEW_ARRAY(arena, uint8_t, 4 * image->width)
                        : NULL;
    jpeg_start_decompress(jpeg);
    for (int64_t y = 0; y < image->height; y++) {
        uint8_t *row = image->pixels + y * row_size;
        jpeg_read_scanlines(jpeg, inks ? &inks : &row, 1);
        if (inks) convert_inks(inks, image->width, row);
    }
    jpeg_finish_decompress(jpeg);
}

static firth_status decode(decoder *d, const firth_reader *file, bool wants_pixels,
                           firth_image *image, firth_error *error) {
    jpeg_create_decompress(&d->jpeg);
    jpeg_stdio_src(&d->jpeg, file->stream);
    jpeg_read_header(&d->jpeg, TRUE);
    J_COLOR_SPACE space = d->jpeg.out_color_space;
    if (space != JCS_GRAYSCALE && space != JCS_CMYK) d->jpeg.out_color_space = JCS_RGB;
    *image = (firth_image){d->jpeg.image_height, d->jpeg.image_width,
                           .channels = space == JCS_GRAYSCALE ? 1 : 3};
    FIRTH_TRY(firth_check_image_size(file->path, image, error));
    if (wants_pixels) read_pixels(file->arena, &d->jpeg, image);
    return FIRTH_OK;
}

firth_status firth_decode_jpeg(const firth_reader *file, bool wants_pixels, firth_image *image,
                               firth_error *error) {
    decoder *d = FIRTH_NEW(file->arena, decoder);
    d->jpeg.err = jpeg_std_error(&d->faults);
    d->faults.error_exit = leave;
    d->faults.emit_message = heed_warning;
    firth_defer(file->arena, destroy, &d->jpeg);
    if (!setjmp(d->on_fault)) return decode(d, file, wants_pixels, image, error);
    if (d->faults.msg_code == JERR_OUT_OF_MEMORY) return firth_fail_memory(error);
    char reason[JMSG_LENGTH_MAX];
    d->faults.format_message((j_common_ptr)&d->jpeg, reason);
    return firth_fail(error, firth_in_file(file->path), FIRTH_BAD_INPUT,
                      "cannot decode the image: %s",
                      d->faults.msg_code == JWRN_JPEG_EOF ? "the file is cut off" : reason);
}

#else

firth_status firth_decode_jpeg(const firth_reader *file, bool wants_pixels, firth_image *image,
                               firth_error *error) {
    (void)wants_pixels, (void)image;
    return firth_fail(
        error, firth_in_file(file->path), FIRTH_UNSUPPORTED,
        "this Firth was built without libjpeg; install libjpeg-dev and build it again");
}

#endif
