/* Steps and scores on one batch. Nothing here allocates, but to look at a GPU's data. */
#include "train/trainer.h"

#include "data/column.h"
#include "run/data.h"
#include "run/device.h"
#include "train/summing.h"

#include <math.h>
#include <string.h>

/* Bad rows */

enum { RUN = 64 }; /* of a fixed length, so that the C compiler uses vectors */

/* Skips whole runs of finite numbers. */
static int64_t skip_finite_floats(const float *numbers, int64_t count) {
    const uint32_t exponent = 0x7f800000;
    int64_t at = 0;
    for (; at + RUN <= count; at += RUN) {
        uint32_t carries = 0;
        for (int i = 0; i < RUN; i++) {
            uint32_t bits;
            memcpy(&bits, numbers + at + i, sizeof bits);
            carries |= (bits & exponent) + (1U << 23);
        }
        if (carries >> 31) break;
    }
    return at;
}

static double real_at(const firth_data *data, int64_t at) {
    return data->dtype == FIRTH_FLOAT32 ? ((const float *)data->elements)[at]
                                        : ((const double *)data->elements)[at];
}

int64_t firth_find_non_finite(const firth_data *data) {
    if (data->dtype != FIRTH_FLOAT32 && data->dtype != FIRTH_FLOAT64) return -1;
    int64_t count = firth_length_from(data, 0);
    for (int64_t at = data->dtype == FIRTH_FLOAT32 ? skip_finite_floats(data->elements, count) : 0;
         at < count; at++)
        if (!isfinite(real_at(data, at))) return at;
    return -1;
}

static int64_t find_bad_target(const firth_trainer *t, const firth_data *target,
                               firth_error *reason) {
    const int64_t classes = t->learner.classes, *labels = target->elements;
    int64_t count = t->learner.counts_hits ? firth_length_from(target, 0) : 0;
    for (int64_t at = 0; at < count; at++) {
        if (classes ? labels[at] >= 0 && labels[at] < classes
                    : real_at(target, at) >= 0 && real_at(target, at) <= 1)
            continue;
        if (classes)
            firth_describe(reason, FIRTH_NOWHERE, "the label %lld is out of the range 0 to %lld",
                           (long long)labels[at], (long long)classes - 1);
        else
            firth_describe(reason, FIRTH_NOWHERE, "the target %g is out of the range 0 to 1",
                           real_at(target, at));
        return at;
    }
    return -1;
}

int64_t firth_find_bad_row(const firth_trainer *t, int column, const firth_data *rows,
                           firth_error *reason) {
    int64_t at = firth_find_non_finite(rows);
    if (at >= 0)
        firth_describe(reason, FIRTH_NOWHERE, "'%s' holds %s", t->columns.items[column].name,
                       isnan(real_at(rows, at)) ? "NaN" : "an infinity");
    else if (column == t->recipe.columns.count)
        at = find_bad_target(t, rows, reason);
    return at < 0 ? -1 : at / firth_length_from(rows, 1);
}

/* Steps */

firth_rows firth_rows_of(firth_trainer *t, const firth_data *inputs, const firth_data *target) {
    for (int i = 0; i < t->recipe.columns.count; i++)
        t->elements[i] = inputs[i].elements;
    return (firth_rows){target->shape[0], t->elements, target->elements};
}

firth_figures firth_figures_of(const firth_trainer *t, firth_score score, int64_t rows) {
    return (firth_figures){.loss = score.loss / (double)rows,
                           .accuracy = t->learner.counts_hits ? score.hits / (double)rows : NAN};
}

firth_status firth_advance(firth_trainer *t, firth_rows rows, int64_t first_row, int64_t all_rows,
                           firth_score *score, firth_error *error) {
    const firth_training *s = &t->training;
    firth_step_settings settings = {.rate = firth_rate_now(t),
                                    .decay = s->weight_decay,
                                    .clip = s->clip,
                                    .momentum = firth_momentum_of(s),
                                    .beta2 = s->betas[1],
                                    .epsilon = s->epsilon,
                                    .number = t->standing.steps + 1,
                                    .seed = s->seed,
                                    .first_row = first_row,
                                    .all_rows = all_rows,
                                    .peers = t->peers};
    FIRTH_TRY(firth_take_step(&t->learner, rows, &settings, score, error));
    FIRTH_TRY(firth_check_sums(t->peers, error));
    if (!isfinite(score->loss))
        return firth_refuse_training(
            error, "the loss is %s at step %lld; a lower rate or clipping may help",
            isnan(score->loss) ? "NaN" : "infinite", (long long)settings.number);
    t->standing.steps++;
    return FIRTH_OK;
}

/* The caller's own batches */

static firth_status check_form(const firth_trainer *t, int column, const firth_data *data,
                               int64_t rows, firth_error *error) {
    const firth_column_info *form = &t->columns.items[column];
    FIRTH_TRY(firth_check_data(data, form->name, FIRTH_NOWHERE, error));
    FIRTH_TRY(firth_check_place(data, t->learner.device, form->name, FIRTH_NOWHERE, error));
    if (data->dtype != firth_dtype_at(t, column))
        return firth_refuse_training(error, "'%s' is %s, but the step takes %s", form->name,
                                     firth_name_dtype(data->dtype),
                                     firth_name_dtype(firth_dtype_at(t, column)));
    int64_t shape[FIRTH_MAX_RANK] = {rows};
    memcpy(shape + 1, form->shape, (size_t)form->rank * sizeof *shape);
    if (data->rank == form->rank + 1 &&
        memcmp(shape, data->shape, (size_t)data->rank * sizeof *shape) == 0)
        return FIRTH_OK;
    return firth_refuse_training(error, "'%s' has the shape %s, but should have %s", form->name,
                                 firth_show_shape(data->rank, data->shape, NULL).text,
                                 firth_show_shape(form->rank + 1, shape, NULL).text);
}

static firth_status check_values(const firth_trainer *t, int column, const firth_data *data,
                                 firth_error *error) {
    firth_error reason;
    firth_data copy = {0};
    if (data->device) FIRTH_TRY(firth_transfer_data(data, &copy, error));
    int64_t row = firth_find_bad_row(t, column, data->device ? &copy : data, &reason);
    firth_free_data(&copy);
    if (row < 0) return FIRTH_OK;
    return firth_refuse_training(error, "row %lld of the batch: %.1000s", (long long)row,
                                 reason.message + reason.reason_offset);
}

/* Where this rank's rows lie in the whole batch. */
typedef struct share {
    firth_rows rows;
    int64_t first, all;
} share;

static firth_status take_share(firth_trainer *t, const firth_data *inputs, const firth_data *target,
                               share *own, firth_error *error) {
    if (!t || !inputs || !target)
        return firth_refuse_training(error, "a batch needs a trainer, inputs and a target");
    int last = t->recipe.columns.count;
    for (int i = 0; i <= last; i++)
        FIRTH_TRY(check_form(t, i, i < last ? &inputs[i] : target, target->shape[0], error));
    FIRTH_TRY(check_values(t, last, target, error));
    const firth_ranks *ranks = &t->training.ranks;
    *own = (share){.rows = firth_rows_of(t, inputs, target)};
    for (int rank = 0; rank < ranks->count; rank++)
        t->by_rank[rank] = rank == ranks->rank ? (double)own->rows.count : 0;
    FIRTH_TRY(firth_sum_now(t->peers, t->by_rank, ranks->count, error));
    for (int rank = 0; rank < ranks->count; rank++) {
        if (rank == ranks->rank) own->first = own->all;
        own->all += (int64_t)t->by_rank[rank];
    }
    return own->all ? FIRTH_OK : firth_refuse_training(error, "the batch has no rows");
}

firth_status firth_train_batch(firth_trainer *trainer, const firth_data *inputs,
                               const firth_data *target, firth_figures *figures,
                               firth_error *error) {
    firth_error ignored;
    if (!error) error = &ignored;
    share own;
    FIRTH_TRY(take_share(trainer, inputs, target, &own, error));
    firth_score score = {0};
    firth_status status = firth_advance(trainer, own.rows, own.first, own.all, &score, error);
    for (int i = 0; !isfinite(score.loss) && i < trainer->recipe.columns.count; i++)
        FIRTH_TRY(check_values(trainer, i, &inputs[i], error));
    if (status == FIRTH_OK && figures) *figures = firth_figures_of(trainer, score, own.all);
    return status;
}

firth_status firth_score_batch(firth_trainer *trainer, const firth_data *inputs,
                               const firth_data *target, firth_figures *figures,
                               firth_error *error) {
    firth_error ignored;
    if (!error) error = &ignored;
    if (!figures || !trainer || !trainer->recipe.scores)
        return firth_refuse_training(error, "a score needs a place, and a trainer with `scores`");
    share own;
    FIRTH_TRY(take_share(trainer, inputs, target, &own, error));
    firth_score score = {0};
    if (own.rows.count) FIRTH_TRY(firth_score_rows(&trainer->learner, own.rows, &score, error));
    double sums[] = {score.loss, score.hits};
    FIRTH_TRY(firth_sum_now(trainer->peers, sums, FIRTH_COUNT(sums), error));
    *figures = firth_figures_of(trainer, (firth_score){sums[0], sums[1]}, own.all);
    return FIRTH_OK;
}

firth_status firth_set_lr(firth_trainer *trainer, double lr, firth_error *error) {
    firth_error ignored;
    if (!trainer || !isfinite(lr) || lr < 0)
        return firth_refuse_training(error ? error : &ignored,
                                     "firth_set_lr needs a trainer, and a rate of 0 or more");
    trainer->training.lr = lr;
    return FIRTH_OK;
}
