/* Means and deviations, in one pass. The sums are of differences from the first value, which keeps
 * their digits where the mean is far from zero, and makes a constant's deviation exactly zero. */
#include "data/assembly.h"
#include "data/convert.h"
#include "data/maps.h"
#include "run/data.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { BATCH_BYTES = 1 << 20, MOST_BATCH_ROWS = 1024 };

typedef struct moments {
    double origin, sum, squares;
    int64_t count;
} moments;

static firth_status add_batch(const firth_mapping *m, const firth_batch *batch, moments *all) {
    const firth_data *rows = &batch->columns[0];
    firth_spread spread = firth_spread_over(&m->transform->shape, rows);
    moments *own = all;
    int64_t count = firth_length_from(rows, 0), repeated = 0;
    double run[FIRTH_RUN_LENGTH];
    for (int64_t first = 0; first < count; first += FIRTH_RUN_LENGTH) {
        int64_t length = firth_run_at(first, count);
        firth_load_run(rows, first, length, run);
        for (int64_t i = 0; i < length; i++) {
            if (!isfinite(run[i])) {
                firth_describe_row(m->sample_input,
                                   batch->rows[(first + i) / firth_length_from(rows, 1)],
                                   isnan(run[i]) ? "NaN cannot be standardised"
                                                 : "infinity cannot be standardised",
                                   m->error);
                return FIRTH_BAD_INPUT;
            }
            if (!own->count++) own->origin = run[i];
            double difference = run[i] - own->origin;
            own->sum += difference;
            own->squares += difference * difference;
            if (++repeated < spread.repeats) continue;
            repeated = 0;
            if (++own == all + spread.count) own = all;
        }
    }
    return FIRTH_OK;
}

/* Ragged rows come one at a time, so that there is no padding. */
static int64_t choose_batch_size(const firth_column_info *info) {
    if (!firth_is_fixed(info)) return 1;
    firth_data form = firth_form_of(info);
    int64_t rows = 1 + BATCH_BYTES / (1 + firth_data_size(&form));
    return rows < MOST_BATCH_ROWS ? rows : MOST_BATCH_ROWS;
}

static firth_status add_sample(const firth_mapping *m, firth_arena *arena, moments *all) {
    int64_t rows;
    FIRTH_TRY(firth_need_rows(m->sample, &rows, m->error));
    if (!rows) return firth_refuse_map(m, "has no rows to take statistics from");

    /* A last shuffle changes no statistic, but would change their rounding, and slow a file. */
    firth_order order = m->sample->order;
    while (order.count && order.items[order.count - 1].kind != FIRTH_STRIDED)
        order.count--;
    firth_batching batching = {
        .size = choose_batch_size(&m->sample_input->info), .ranks = 1, .evaluation = true};
    firth_columns outputs = firth_one_column(arena, m->sample_input);
    firth_tray tray;
    FIRTH_TRY(firth_make_tray(arena, firth_plan_batches(arena, outputs, order, rows, &batching),
                              FIRTH_TARGET_CPU, &tray, m->error));
    for (int64_t position = 0; position < rows; position += tray.batch.count) {
        FIRTH_TRY(firth_fill_tray(&tray, (firth_cursor){0, position}, NULL, m->error));
        FIRTH_TRY(add_batch(m, &tray.batch, all));
    }
    return FIRTH_OK;
}

static const char *usual_way(const firth_column *column) {
    const firth_column_info *info = &column->info;
    if (info->rank == 2 && column->is_image) return "all";
    bool has_channels = info->rank == 3 && (info->shape[0] > 0 || firth_has_channels_last(info));
    return has_channels ? "channel" : "element";
}

/* The shape of the statistics, which broadcasts against a row. */
static firth_status choose_shape(const firth_mapping *m, firth_shape *shape) {
    const firth_column_info *info = &m->input->info;
    const char *how = *m->argument ? m->argument : usual_way(m->input);
    if (strcmp(how, "channel") == 0 && firth_has_channels_last(info)) {
        *shape = (firth_shape){1, {info->shape[2]}};
    } else if (strcmp(how, "channel") == 0) {
        if (!info->rank || info->shape[0] == FIRTH_UNKNOWN_EXTENT)
            return firth_refuse_map(m, "needs rows whose first axis is a fixed number of channels");
        for (; shape->rank < info->rank; shape->rank++)
            shape->extents[shape->rank] = shape->rank ? 1 : info->shape[0];
    } else if (strcmp(how, "element") == 0) {
        int first = info->rank; /* of the axes after the last that varies */
        while (first && info->shape[first - 1] != FIRTH_UNKNOWN_EXTENT)
            first--;
        while (first < info->rank)
            shape->extents[shape->rank++] = info->shape[first++];
    } else if (strcmp(how, "all") != 0) {
        return firth_refuse_argument(m);
    }
    return FIRTH_OK;
}

firth_status firth_make_standardise(firth_mapping *m) {
    firth_transform *t = m->transform;
    FIRTH_TRY(choose_shape(m, &t->shape));
    int64_t count = firth_count_elements(&t->shape);
    firth_arena *scratch = firth_child_arena(m->arena);
    moments *all = FIRTH_NEW_ARRAY(scratch, moments, count);
    FIRTH_TRY(add_sample(m, scratch, all));
    double *shift = FIRTH_NEW_ARRAY(m->arena, double, count);
    double *scale = FIRTH_NEW_ARRAY(m->arena, double, count);
    for (int64_t i = 0; i < count; i++) {
        double n = all[i].count ? (double)all[i].count : 1, offset = all[i].sum / n;
        if (!isfinite(all[i].squares))
            return firth_refuse_map(m, "meets values that are too large");
        double deviation = sqrt(fmax(all[i].squares / n - offset * offset, 0));
        shift[i] = -(all[i].origin + offset);

        /* What differs only by rounding is constant, and is just centred. */
        scale[i] = deviation > 8 * DBL_EPSILON * fabs(shift[i]) ? 1 / deviation : 1;
    }
    firth_release(scratch);
    t->shift = shift;
    t->scale = scale;
    firth_make_affine(m);
    return FIRTH_OK;
}
