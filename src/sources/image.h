/* One JPEG or PNG file, told by its content. */
#ifndef FIRTH_SOURCES_IMAGE_H
#define FIRTH_SOURCES_IMAGE_H

#include "arrays/array.h"
#include "base/file.h"

enum { FIRTH_MOST_PIXELS = 100000000 };

typedef struct firth_image {
    int64_t height, width;
    int channels;    /* 1 for grey, or 3 */
    uint8_t *pixels; /* row by row, with each pixel's channels together */
} firth_image;

bool firth_has_image_name(const char *name);
bool firth_starts_as_image(firth_bytes start);

/* Reads only the header, and gives no pixels. */
firth_status firth_measure_image(firth_arena *arena, const char *path, firth_image *image,
                                 firth_error *error);

/* As uint8, of the shape (channels, height, width). */
firth_status firth_read_image(firth_arena *arena, const char *path, int channels,
                              firth_array *planes, firth_error *error);

/* For the decoders, each of which only refuses if Firth was built without its library. */
typedef firth_status firth_image_decoder(const firth_reader *file, bool wants_pixels,
                                         firth_image *image, firth_error *error);
firth_image_decoder firth_decode_jpeg, firth_decode_png;

firth_status firth_check_image_size(const char *path, const firth_image *image, firth_error *error);

#endif
