/* Maps as text: "resize:64x64,flip,scale:1/255". */
#define _GNU_SOURCE /* strtod_l */

#include "data/maps.h"

#include "base/spelling.h"

#include <ctype.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct map {
    const char *name, *usage;
    firth_map_maker *make;
    firth_transform_kind kind;
} known_maps[] = {
    {"cast", "cast:DTYPE, as in cast:float32", firth_make_cast, FIRTH_TRANSFORM_CAST},
    {"labels", "labels:CLASSES", firth_make_labels, FIRTH_TRANSFORM_CAST},
    {"one-hot", "one-hot:CLASSES", firth_make_one_hot, FIRTH_TRANSFORM_OTHER},
    {"log", "log or log:OFFSET", firth_make_log, FIRTH_TRANSFORM_LOG},
    {"scale", "scale:NUMBER, as in scale:1/255", firth_make_scale, FIRTH_TRANSFORM_AFFINE},
    {"shift", "shift:NUMBER", firth_make_shift, FIRTH_TRANSFORM_AFFINE},
    {"standardise", "standardise, or with :element, :channel or :all", firth_make_standardise,
     FIRTH_TRANSFORM_AFFINE},
    {"reshape", "reshape:SHAPE, as in reshape:1x28x28", firth_make_reshape,
     FIRTH_TRANSFORM_RESHAPE},
    {"chw", "chw", firth_make_chw, FIRTH_TRANSFORM_OTHER},
    {"resize", "resize:HEIGHTxWIDTH or resize:SHORTER_SIDE", firth_make_resize,
     FIRTH_TRANSFORM_OTHER},
    {"resize-nearest", "resize-nearest:HEIGHTxWIDTH or resize-nearest:SHORTER_SIDE",
     firth_make_resize_nearest, FIRTH_TRANSFORM_OTHER},
    {"crop", "crop:HEIGHTxWIDTH", firth_make_crop, FIRTH_TRANSFORM_OTHER},
    {"random-crop", "random-crop:HEIGHTxWIDTH, or with +PADDING after it", firth_make_random_crop,
     FIRTH_TRANSFORM_OTHER},
    {"flip", "flip, flip:horizontal or flip:vertical", firth_make_flip, FIRTH_TRANSFORM_RANDOM},
    {"jitter", "jitter:AMOUNT or jitter:BRIGHTNESS/CONTRAST/SATURATION/HUE, each from 0 to 1",
     firth_make_jitter, FIRTH_TRANSFORM_RANDOM},
    {"seed", "seed:INTEGER", NULL, FIRTH_TRANSFORM_RANDOM},
};

static const struct {
    const char *other, *name;
} spellings[] = {
    {"standardize", "standardise"}, {"onehot", "one-hot"},   {"one_hot", "one-hot"},
    {"centre-crop", "crop"},        {"center-crop", "crop"}, {"random_crop", "random-crop"},
};

/* Arguments */

firth_status firth_refuse_map(const firth_mapping *m, const char *format, ...) {
    firth_text reason = {.arena = m->arena};
    va_list arguments;
    va_start(arguments, format);
    firth_vprint(&reason, format, arguments);
    va_end(arguments);
    return FIRTH_REFUSE(m->error, "the map '%s' of '%s' %s",
                        firth_printable(m->arena, m->transform->text), m->column->info.name,
                        firth_string(&reason));
}

firth_status firth_refuse_argument(const firth_mapping *m) {
    return firth_refuse_map(m, "must be written %s", m->usage);
}

bool firth_take_sign(const char **text, char sign) {
    if (**text != sign) return false;
    ++*text;
    return true;
}

/* The host's locale may have a decimal comma. */
bool firth_take_number(const char **text, double *number) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain) return false;
    char *end;
    *number = strtod_l(*text, &end, plain);
    freelocale(plain);
    bool is_taken = end != *text && isfinite(*number);
    *text = end;
    return is_taken;
}

bool firth_take_count(const char **text, int64_t *count) {
    if (!isdigit((unsigned char)**text)) return false;
    char *end;
    *count = strtoll(*text, &end, 10);
    *text = end;
    return *count <= INT32_MAX;
}

int firth_take_extents(const char **text, int most, int64_t *extents) {
    int count = 0;
    do {
        if (count == most || !firth_take_count(text, &extents[count]) || !extents[count]) return 0;
        count++;
    } while (firth_take_sign(text, 'x'));
    return count;
}

/* Chains */

static const char *trim(firth_arena *arena, const char *start, size_t length) {
    while (length && isspace((unsigned char)*start))
        start++, length--;
    while (length && isspace((unsigned char)start[length - 1]))
        length--;
    return firth_format(arena, "%.*s", (int)length, start);
}

static firth_status find_map(const firth_mapping *m, const char *name, const struct map **map) {
    for (int i = 0; i < FIRTH_COUNT(spellings); i++)
        if (strcmp(name, spellings[i].other) == 0) name = spellings[i].name;
    firth_strings names = {0};
    for (*map = known_maps; *map < known_maps + FIRTH_COUNT(known_maps); ++*map) {
        if (strcmp(name, (*map)->name) == 0) return FIRTH_OK;
        FIRTH_PUSH(m->arena, names, (*map)->name);
    }
    const char *hint = firth_suggest_names(m->arena, name, names);
    if (!*hint) hint = firth_format(m->arena, "; the maps are %s", firth_join(m->arena, names));
    firth_refuse_map(m, "is unknown%s", hint);
    return FIRTH_BAD_INPUT;
}

/* Draws go by the kind of map and by how many of that kind came before, and not by the column. So
 * an image and its mask are cropped and flipped alike. */
static uint64_t choose_salt(const firth_column *column, const char *name, int64_t seed) {
    uint64_t earlier = 0;
    for (const firth_column *c = column->inputs.items[0]; c->transform; c = c->inputs.items[0])
        earlier += c->compute == column->compute && c->transform->is_random;
    return firth_rekey(firth_rekey_by_text((uint64_t)seed, name), earlier);
}

static firth_status apply_map(firth_mapping *m, const char *name, const char *text, int64_t *seed) {
    m->transform = FIRTH_NEW(m->arena, firth_transform);
    m->transform->text = trim(m->arena, text, strlen(text));
    m->column =
        firth_derive_column(m->arena, name, firth_one_column(m->arena, m->input), NULL, NULL);
    m->column->transform = m->transform;
    m->column->is_image = m->input->is_image;

    size_t length = strcspn(text, ":");
    const char *argument = text + length + (text[length] == ':');
    const struct map *map;
    FIRTH_TRY(find_map(m, trim(m->arena, text, length), &map));
    m->argument = trim(m->arena, argument, strlen(argument));
    m->usage = map->usage;
    if (!map->make)
        return firth_take_count(&m->argument, seed) && !*m->argument ? FIRTH_OK
                                                                     : firth_refuse_argument(m);
    m->transform->kind = map->kind;
    FIRTH_TRY(map->make(m));
    FIRTH_TRY(firth_check_form(&m->column->info, m->error));
    m->transform->dtype = m->column->info.dtype;
    m->column->salt =
        m->transform->is_random ? choose_salt(m->column, map->name, *seed) : m->input->salt;
    m->input = m->column;

    firth_column *twin = firth_duplicate(m->arena, m->column, 1, sizeof *twin);
    twin->inputs = firth_one_column(m->arena, m->sample_input);
    twin->origin = m->sample_input->origin;
    m->sample_input = twin;
    return FIRTH_OK;
}

typedef struct request {
    const char *name, *input, *maps;
    const firth_frame *sample;
} request;

static firth_status find_sample(firth_mapping *m, const request *r) {
    FIRTH_TRY(firth_need_column(m->arena, m->sample, r->input, &m->sample_input, m->error));
    FIRTH_TRY(firth_check_stated(&m->sample_input->info, m->error));
    if (!firth_has_same_shape(&m->input->info, &m->sample_input->info))
        return FIRTH_REFUSE(m->error, "'%s' has another shape in the sample", r->input);
    m->sample_input = firth_cast_column(m->arena, m->sample_input, m->input->info.dtype);
    return FIRTH_OK;
}

static firth_status add_maps(firth_arena *arena, firth_frame_version *version, const void *data,
                             firth_error *error) {
    const request *r = data;
    FIRTH_TRY(firth_check_column_name(r->name, error));
    if (!r->maps) return FIRTH_REFUSE(error, "the maps of '%s' are NULL", r->name);
    firth_mapping m = {arena, .sample = r->sample ? r->sample->version : version, .error = error};
    FIRTH_TRY(firth_need_column(arena, version, r->input, &m.input, error));
    FIRTH_TRY(firth_check_stated(&m.input->info, error));
    FIRTH_TRY(find_sample(&m, r));
    int64_t seed = 0;
    firth_strings texts = firth_split(arena, r->maps);
    FIRTH_EACH (text, texts)
        if (**text) FIRTH_TRY(apply_map(&m, r->name, *text, &seed));
    if (strcmp(m.input->info.name, r->name) != 0) /* there was no map, so this is a copy */
        FIRTH_TRY(apply_map(&m, r->name,
                            firth_format(arena, "cast:%s", firth_name_dtype(m.input->info.dtype)),
                            &seed));
    return firth_set_column(arena, version, m.input, error);
}

firth_status firth_add_maps(firth_frame *frame, const char *name, const char *input,
                            const char *maps, const firth_frame *sample, firth_error *error) {
    return firth_edit_frame(frame, add_maps, &(request){name, input, maps, sample}, error);
}

static void list_transforms(firth_arena *arena, const firth_column *column,
                            firth_transforms *list) {
    if (!column || !column->transform) return;
    list_transforms(arena, column->inputs.items[0], list);
    FIRTH_PUSH(arena, *list, *column->transform);
}

firth_transforms firth_list_transforms(firth_arena *arena, const firth_frame *frame,
                                       const char *column) {
    firth_transforms list = {0};
    list_transforms(arena, firth_look_up_column(frame->version, column), &list);
    return list;
}
