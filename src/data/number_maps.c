/* The maps that take each element by itself. */
#include "data/convert.h"
#include "data/maps.h"
#include "run/data.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static int64_t input_length(const firth_piece *piece) {
    return firth_length_from(&piece->inputs[0], 0);
}

static firth_status refuse_element(firth_piece *piece, int64_t index, const char *what,
                                   const char *more) {
    const firth_data *input = &piece->inputs[0];
    return firth_refuse_row(piece, index / firth_length_from(input, 1), "%s %s%s",
                            firth_show_element(input, index, piece->error).text, what, more);
}

static void keep_fields(const firth_mapping *m) {
    m->column->info.fields = m->input->info.fields;
    m->column->info.field_count = m->input->info.field_count;
}

static void keep_names(const firth_mapping *m) {
    keep_fields(m);
    m->column->info.classes = m->input->info.classes;
    m->column->info.class_count = m->input->info.class_count;
}

/* Casts */

static firth_status cast(firth_piece *piece) {
    FIRTH_TRY(firth_shape_like_input(piece));
    const firth_data *input = &piece->inputs[0];
    if (input->dtype == piece->result.dtype) {
        memcpy(piece->result.elements, input->elements, (size_t)firth_data_size(input));
        return FIRTH_OK;
    }
    int64_t misfit = firth_cast_elements(input, &piece->result, input_length(piece));
    if (misfit < 0) return FIRTH_OK;
    return refuse_element(piece, misfit, "does not fit ", firth_name_dtype(piece->result.dtype));
}

const firth_column *firth_cast_column(firth_arena *arena, const firth_column *input,
                                      firth_dtype dtype) {
    if (input->info.dtype == dtype) return input;
    firth_column *column =
        firth_derive_column(arena, input->info.name, firth_one_column(arena, input), cast, NULL);
    column->info.dtype = dtype;
    column->is_copy = true;
    return column;
}

firth_status firth_make_cast(firth_mapping *m) {
    keep_names(m);
    m->column->compute = cast;
    for (firth_dtype dtype = FIRTH_FLOAT32; dtype <= FIRTH_BFLOAT16; dtype++) {
        m->column->info.dtype = dtype;
        if (firth_stored_type(dtype) && strcmp(m->argument, firth_name_dtype(dtype)) == 0)
            return FIRTH_OK;
    }
    return firth_refuse_argument(m);
}

firth_status firth_make_reshape(firth_mapping *m) {
    firth_column_info *info = &m->column->info;
    info->rank = firth_take_extents(&m->argument, FIRTH_MAX_RANK - 1, info->shape);
    if (!info->rank || *m->argument) return firth_refuse_argument(m);
    firth_data before = firth_form_of(&m->input->info), after = firth_form_of(info);
    if (!firth_is_fixed(&m->input->info) || firth_data_size(&before) != firth_data_size(&after))
        return firth_refuse_map(m, "does not suit rows of shape %s",
                                firth_show_shape(before.rank, before.shape, NULL).text);
    m->column->compute = cast;
    return FIRTH_OK;
}

/* Labels */

static firth_status load_labels(firth_piece *piece, int64_t first, int64_t count, double *run) {
    int64_t classes = *(const int64_t *)piece->column->data;
    const firth_data *input = &piece->inputs[0];
    firth_load_run(input, first, count, run);
    for (int64_t i = 0; i < count; i++)
        if (!(run[i] >= 0 && run[i] < (double)classes && run[i] == (double)(int64_t)run[i]))
            return firth_refuse_row(piece, (first + i) / firth_length_from(input, 1),
                                    "the label %s is out of range: labels are whole numbers from 0 "
                                    "to %" PRId64,
                                    firth_show_element(input, first + i, piece->error).text,
                                    classes - 1);
    return FIRTH_OK;
}

static firth_status check_labels(firth_piece *piece) {
    FIRTH_TRY(firth_shape_like_input(piece));
    double run[FIRTH_RUN_LENGTH];
    for (int64_t first = 0, count = input_length(piece); first < count; first += FIRTH_RUN_LENGTH) {
        FIRTH_TRY(load_labels(piece, first, firth_run_at(first, count), run));
        firth_store_run(&piece->result, first, firth_run_at(first, count), run);
    }
    return FIRTH_OK;
}

static firth_status encode_one_hot(firth_piece *piece) {
    int64_t classes = *(const int64_t *)piece->column->data;
    firth_data form = firth_row_at(&piece->inputs[0], 0);
    form.dtype = FIRTH_FLOAT32;
    form.shape[form.rank++] = classes;
    FIRTH_TRY(firth_shape_piece(piece, &form));
    float *hot = memset(piece->result.elements, 0, (size_t)firth_data_size(&piece->result));
    double run[FIRTH_RUN_LENGTH];
    for (int64_t first = 0, count = input_length(piece); first < count; first += FIRTH_RUN_LENGTH) {
        int64_t length = firth_run_at(first, count);
        FIRTH_TRY(load_labels(piece, first, length, run));
        for (int64_t i = 0; i < length; i++)
            hot[(first + i) * classes + (int64_t)run[i]] = 1;
    }
    return FIRTH_OK;
}

static firth_status take_classes(firth_mapping *m, int64_t *classes) {
    *classes = m->input->info.class_count;
    if (*m->argument && !firth_take_count(&m->argument, classes)) return firth_refuse_argument(m);
    if (*m->argument || !*classes) return firth_refuse_argument(m);
    m->column->data = firth_duplicate(m->arena, classes, 1, sizeof *classes);
    m->column->is_image = false;
    return FIRTH_OK;
}

firth_status firth_make_labels(firth_mapping *m) {
    int64_t classes;
    keep_names(m);
    m->column->compute = check_labels;
    m->column->info.dtype = FIRTH_INT64;
    return take_classes(m, &classes);
}

firth_status firth_make_one_hot(firth_mapping *m) {
    firth_column_info *info = &m->column->info;
    FIRTH_TRY(take_classes(m, &info->shape[info->rank++]));
    if (info->rank == 1 && info->shape[0] == m->input->info.class_count) {
        info->fields = m->input->info.classes;
        info->field_count = m->input->info.class_count;
    }
    m->column->compute = encode_one_hot;
    info->dtype = FIRTH_FLOAT32;
    return FIRTH_OK;
}

/* Arithmetic, which is done in double */

static void make_floating(firth_mapping *m, firth_compute *compute) {
    keep_fields(m);
    m->column->compute = compute;
    if (m->column->info.dtype != FIRTH_FLOAT64) m->column->info.dtype = FIRTH_FLOAT32;
}

/* A number or a fraction, which is the whole argument. */
static firth_status take_operand(firth_mapping *m, const double **operand) {
    double number, divisor = 1;
    if (!firth_take_number(&m->argument, &number) ||
        (firth_take_sign(&m->argument, '/') && !firth_take_number(&m->argument, &divisor)) ||
        *m->argument || !isfinite(number / divisor))
        return firth_refuse_argument(m);
    number /= divisor;
    *operand = firth_duplicate(m->arena, &number, 1, sizeof number);
    return FIRTH_OK;
}

static const double zero = 0, one = 1;

static firth_status take_logarithms(firth_piece *piece) {
    FIRTH_TRY(firth_shape_like_input(piece));
    double run[FIRTH_RUN_LENGTH], offset = *piece->column->transform->shift;
    for (int64_t first = 0, count = input_length(piece); first < count; first += FIRTH_RUN_LENGTH) {
        int64_t length = firth_run_at(first, count);
        firth_load_run(&piece->inputs[0], first, length, run);
        for (int64_t i = 0; i < length; i++) {
            if (run[i] + offset <= 0)
                return refuse_element(piece, first + i, "has no logarithm",
                                      offset ? ", even with the offset" : "; try log:OFFSET");
            run[i] = offset == 1 ? log1p(run[i]) : log(run[i] + offset);
        }
        firth_store_run(&piece->result, first, length, run);
    }
    return FIRTH_OK;
}

firth_status firth_make_log(firth_mapping *m) {
    make_floating(m, take_logarithms);
    m->transform->shift = &zero;
    m->transform->scale = &one;
    return *m->argument ? take_operand(m, &m->transform->shift) : FIRTH_OK;
}

firth_spread firth_spread_over(const firth_shape *numbers, const firth_data *rows) {
    int64_t count = firth_count_elements(numbers);
    if (count == 1) return (firth_spread){1, INT64_MAX};
    int last = numbers->rank;
    while (numbers->extents[last - 1] == 1)
        last--;
    return (firth_spread){count, firth_length_from(rows, rows->rank - numbers->rank + last)};
}

/* Goes through stretches in which the numbers stay the same, or advance with the elements. */
static void shift_and_scale_run(const firth_transform *t, firth_spread spread, int64_t first,
                                int64_t count, double *restrict run) {
    for (int64_t done = 0, length; done < count; done += length) {
        int64_t at = first + done, number = at / spread.repeats % spread.count;
        const double *shift = t->shift + number, *scale = t->scale + number;
        length = spread.repeats == 1 ? spread.count - number : spread.repeats - at % spread.repeats;
        if (length > count - done) length = count - done;
        if (spread.repeats == 1)
            for (int64_t i = 0; i < length; i++)
                run[done + i] = (run[done + i] + shift[i]) * scale[i];
        else
            for (int64_t i = 0; i < length; i++)
                run[done + i] = (run[done + i] + *shift) * *scale;
    }
}

/* Pixels have so few values that it is quicker to look each up. */
static void shift_and_scale_bytes(const firth_transform *t, const uint8_t *restrict from,
                                  int64_t count, float *restrict to) {
    float table[UINT8_MAX + 1];
    for (int byte = 0; byte <= UINT8_MAX; byte++)
        table[byte] = (float)((byte + *t->shift) * *t->scale);
    for (int64_t i = 0; i < count; i++)
        to[i] = table[from[i]];
}

static firth_status shift_and_scale(firth_piece *piece) {
    FIRTH_TRY(firth_shape_like_input(piece));
    const firth_transform *t = piece->column->transform;
    firth_spread spread = firth_spread_over(&t->shape, &piece->inputs[0]);
    int64_t count = input_length(piece);
    if (piece->inputs[0].dtype == FIRTH_UINT8 && spread.count == 1 && count > FIRTH_RUN_LENGTH) {
        shift_and_scale_bytes(t, piece->inputs[0].elements, count, piece->result.elements);
        return FIRTH_OK;
    }
    double run[FIRTH_RUN_LENGTH];
    for (int64_t first = 0; first < count; first += FIRTH_RUN_LENGTH) {
        int64_t length = firth_run_at(first, count);
        firth_load_run(&piece->inputs[0], first, length, run);
        shift_and_scale_run(t, spread, first, length, run);
        firth_store_run(&piece->result, first, length, run);
    }
    return FIRTH_OK;
}

void firth_make_affine(firth_mapping *m) {
    make_floating(m, shift_and_scale);
}

firth_status firth_make_scale(firth_mapping *m) {
    firth_make_affine(m);
    m->transform->shift = &zero;
    return take_operand(m, &m->transform->scale);
}

firth_status firth_make_shift(firth_mapping *m) {
    firth_make_affine(m);
    m->transform->scale = &one;
    return take_operand(m, &m->transform->shift);
}
