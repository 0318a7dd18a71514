/* The built-in maps. Each has a maker, which finishes a column that starts as its input's like. */
#ifndef FIRTH_DATA_MAPS_H
#define FIRTH_DATA_MAPS_H

#include "data/frame.h"

typedef struct firth_mapping {
    firth_arena *arena;
    const char *argument; /* after the colon, or "" */
    const char *usage;
    const firth_column *input;
    firth_column *column;
    firth_transform *transform;

    /* For statistics: what the maps so far make of the sample's column. */
    const firth_frame_version *sample;
    const firth_column *sample_input;

    firth_error *error;
} firth_mapping;

typedef firth_status firth_map_maker(firth_mapping *m);

firth_map_maker firth_make_cast, firth_make_labels, firth_make_one_hot, firth_make_log,
    firth_make_scale, firth_make_shift, firth_make_reshape, firth_make_standardise;
firth_map_maker firth_make_chw, firth_make_resize, firth_make_resize_nearest, firth_make_crop,
    firth_make_random_crop, firth_make_flip, firth_make_jitter;

/* Both give FIRTH_BAD_INPUT, with the map and the column in the message. */
firth_status firth_refuse_map(const firth_mapping *m, const char *format, ...) FIRTH_PRINTF(2);
firth_status firth_refuse_argument(const firth_mapping *m);

/* Each reads from `*text` and moves it on, or gives false. A number is finite. */
bool firth_take_number(const char **text, double *number);
bool firth_take_count(const char **text, int64_t *count); /* from 0 to 2^31 - 1 */
bool firth_take_sign(const char **text, char sign);

/* The same for "3x28x28", whose extents are positive. Gives how many, or 0. */
int firth_take_extents(const char **text, int most, int64_t *extents);

/* Makes the column (x + shift) * scale, for the transform's shape, shift and scale. */
void firth_make_affine(firth_mapping *m);

/* How a transform's numbers spread over a row: element i has number i / repeats % count. */
typedef struct firth_spread {
    int64_t count, repeats;
} firth_spread;

firth_spread firth_spread_over(const firth_shape *numbers, const firth_data *rows);

/* Is the shape plainly that of a height, a width and then colours? */
bool firth_has_channels_last(const firth_column_info *info);

/* The column itself if it has that dtype. */
const firth_column *firth_cast_column(firth_arena *arena, const firth_column *input,
                                      firth_dtype dtype);

#endif
