#include "sources/image.h"

#include "sources/contents.h"

#include <inttypes.h>
#include <strings.h>

static firth_image_decoder *decoder_of(firth_bytes start) {
    if (firth_starts_with(start, "\xff\xd8\xff")) return firth_decode_jpeg;
    return firth_starts_with(start, "\x89PNG") ? firth_decode_png : NULL;
}

bool firth_has_image_name(const char *name) {
    const char *extension = firth_extension(name);
    return strcasecmp(extension, ".jpg") == 0 || strcasecmp(extension, ".jpeg") == 0 ||
           strcasecmp(extension, ".png") == 0;
}

bool firth_starts_as_image(firth_bytes start) {
    return decoder_of(start);
}

firth_status firth_check_image_size(const char *path, const firth_image *image,
                                    firth_error *error) {
    if (image->height * image->width <= FIRTH_MOST_PIXELS) return FIRTH_OK;
    return firth_fail(error, firth_in_file(path), FIRTH_UNSUPPORTED,
                      "the image is %" PRId64 " by %" PRId64 " pixels, and the limit is %d million",
                      image->width, image->height, FIRTH_MOST_PIXELS / 1000000);
}

static firth_status decode_file(const firth_reader *file, bool wants_pixels, firth_image *image,
                                firth_error *error) {
    char magic[4];
    firth_bytes start = {magic, fread(magic, 1, sizeof magic, file->stream)};
    if (ferror(file->stream) || fseek(file->stream, 0, SEEK_SET) != 0)
        return firth_fail_errno(error, file->path, "read");
    firth_image_decoder *decoder = decoder_of(start);
    if (decoder) return decoder(file, wants_pixels, image, error);
    return firth_fail(error, firth_in_file(file->path), FIRTH_BAD_INPUT, "%s",
                      start.length ? "this is not a JPEG or PNG image" : "the file is empty");
}

static firth_status decode(firth_arena *arena, const char *path, bool wants_pixels,
                           firth_image *image, firth_error *error) {
    firth_reader file;
    *image = (firth_image){0};
    FIRTH_TRY(firth_open_reader(arena, path, &file, error));
    return decode_file(&file, wants_pixels, image, error);
}

firth_status firth_measure_image(firth_arena *arena, const char *path, firth_image *image,
                                 firth_error *error) {
    return decode(arena, path, false, image, error);
}

/* ITU-R 601's weights, in 16 bits. */
static uint8_t grey_of(const uint8_t *rgb) {
    return (uint8_t)((rgb[0] * 19595 + rgb[1] * 38470 + rgb[2] * 7471 + 32768) >> 16);
}

static void split_planes(const firth_image *image, int channels, uint8_t *planes) {
    int64_t area = image->height * image->width;
    for (int channel = 0; channel < channels; channel++, planes += area) {
        const uint8_t *from = image->pixels + channel % image->channels;
        for (int64_t i = 0; i < area; i++, from += image->channels)
            planes[i] = channels < image->channels ? grey_of(from) : *from;
    }
}

firth_status firth_read_image(firth_arena *arena, const char *path, int channels,
                              firth_array *planes, firth_error *error) {
    firth_arena *while_open = firth_child_arena(arena);
    firth_image image;
    firth_status status = decode(while_open, path, true, &image, error);
    if (status == FIRTH_OK) {
        firth_shape shape = {3, {channels, image.height, image.width}};
        *planes = firth_make_array(arena, FIRTH_U8, &shape);
        split_planes(&image, channels, (uint8_t *)planes->elements);
    }
    firth_release(while_open);
    return status;
}
