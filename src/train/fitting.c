/* Epochs over a frame, with validation and checkpoints. */
#include "train/trainer.h"

#include "data/frame.h"
#include "run/reserved.h"
#include "run/timing.h"
#include "train/summing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_RECORDS = 1 << 20, WORK_PER_CHECKPOINT = 20 };

typedef struct fitter {
    firth_trainer *t;
    firth_fitting fitting;
    firth_iterator *rows, *validation;
    int64_t last_checked_epoch; /* every row is looked at once, and again if the loss is bad */
    double stops;               /* how many ranks have been told to */
    int64_t saved_step;         /* of the last checkpoint, or -1 */
    double saved_at, saving_time;
    firth_error *error;
} fitter;

static bool is_told_to_stop(const fitter *f) {
    return f->fitting.stop && __atomic_load_n(f->fitting.stop, __ATOMIC_RELAXED);
}

static firth_status open_rows(const fitter *f, const firth_frame *frame,
                              firth_iterator **iterator) {
    const firth_trainer *t = f->t;
    const firth_training *s = &t->training;
    /* A worker uploads a GPU's next batch beside the step. */
    int workers = t->learner.device && !f->fitting.workers ? 1 : f->fitting.workers;
    firth_batching batching = {.columns = t->names.items,
                               .column_count = t->names.count,
                               .size = s->batch < firth_row_count(frame) ? s->batch
                                                                         : firth_row_count(frame),
                               .rank = s->ranks.rank,
                               .ranks = s->ranks.count,
                               .seed = s->seed,
                               .evaluation = frame == t->validation,
                               .prefetch = 2 * workers,
                               .workers = workers};
    if (frame == t->frame) batching.epochs = s->epochs ? s->epochs : INT64_MAX;
    return firth_open_iterator_for(t->learner.device, frame, &batching, iterator, f->error);
}

static firth_status check_rows(const fitter *f, const firth_frame *frame,
                               const firth_batch *batch) {
    for (int i = 0; i < batch->column_count; i++) {
        firth_error reason;
        int64_t row = firth_find_bad_row(f->t, i, &batch->columns[i], &reason);
        if (row < 0) continue;
        firth_blame_row(frame, f->t->names.items[i], batch->rows[row],
                        reason.message + reason.reason_offset, f->error);
        return FIRTH_BAD_INPUT;
    }
    return FIRTH_OK;
}

static firth_rows rows_of(const fitter *f, const firth_batch *batch) {
    const firth_data *columns = firth_resident_columns(batch);
    return firth_rows_of(f->t, columns, &columns[batch->column_count - 1]);
}

/* The figures mean nothing if it finds that some rank is to stop. */
static firth_status validate(fitter *f, firth_figures *figures) {
    firth_trainer *t = f->t;
    firth_score all = {0};
    FIRTH_TRY(firth_seek_cursor(f->validation, (firth_cursor){0}, f->error));
    while (!is_told_to_stop(f)) {
        const firth_batch *batch;
        FIRTH_TRY(firth_next_batch(f->validation, &batch, f->error));
        if (!batch) break;
        if (!batch->count) continue;
        if (t->standing.cursor.epoch <= f->last_checked_epoch)
            FIRTH_TRY(check_rows(f, t->validation, batch));
        firth_score score;
        FIRTH_TRY(firth_score_rows(&t->learner, rows_of(f, batch), &score, f->error));
        all = (firth_score){all.loss + score.loss, all.hits + score.hits};
    }
    double sums[] = {all.loss, all.hits, is_told_to_stop(f)};
    FIRTH_TRY(firth_sum_now(t->peers, sums, FIRTH_COUNT(sums), f->error));
    *figures = firth_figures_of(t, (firth_score){sums[0], sums[1]}, firth_row_count(t->validation));
    f->stops = sums[2];
    return FIRTH_OK;
}

/* There must be room, so that a step that is taken is never left out of the history. */
static void record(firth_records *records, const void *item, size_t size) {
    memcpy((char *)records->items + (size_t)records->count++ * size, item, size);
}

static firth_status take_batch(fitter *f, const firth_batch *batch) {
    firth_trainer *t = f->t;
    FIRTH_TRY(
        firth_reserve_records(&t->steps, t->steps.count + 1, sizeof(firth_step_figures), f->error));
    if (batch->cursor.epoch <= f->last_checked_epoch) FIRTH_TRY(check_rows(f, t->frame, batch));
    /* The votes travel with the step's own sums. */
    f->stops = is_told_to_stop(f);
    if (t->peers) t->peers->start_sum(t->peers->data, &f->stops, 1, true);
    firth_step_figures figures = {.lr = firth_rate_now(t)};
    firth_score score = {0};
    firth_status status =
        firth_advance(t, rows_of(f, batch), batch->first_row, batch->all_rows, &score, f->error);
    if (!isfinite(score.loss)) FIRTH_TRY(check_rows(f, t->frame, batch));
    FIRTH_TRY(status);
    t->standing.cursor = firth_tell_cursor(f->rows);
    t->standing.epoch.loss += score.loss;
    t->standing.epoch.hits += score.hits;
    figures.loss = score.loss / (double)batch->all_rows;
    record(&t->steps, &figures, sizeof figures);
    return FIRTH_OK;
}

static firth_status end_epoch(fitter *f) {
    firth_trainer *t = f->t;
    FIRTH_TRY(firth_reserve_records(&t->epochs, t->epochs.count + 1, sizeof(firth_epoch_figures),
                                    f->error));
    firth_figures own = firth_figures_of(t, t->standing.epoch, firth_row_count(t->frame)),
                  held_out = {.loss = NAN, .accuracy = NAN};
    if (f->validation) FIRTH_TRY(validate(f, &held_out));
    if (f->stops > 0) return FIRTH_OK;
    if (f->validation && isnan(held_out.loss))
        return firth_refuse_training(f->error, "the validation loss is NaN after step %lld",
                                     (long long)t->standing.steps);
    t->standing =
        (firth_standing){.steps = t->standing.steps, .cursor = firth_tell_cursor(f->rows)};
    firth_epoch_figures figures = {own.loss, own.accuracy, held_out.loss, held_out.accuracy};
    record(&t->epochs, &figures, sizeof figures);
    return FIRTH_OK;
}

static firth_status save(fitter *f) {
    if (!f->fitting.checkpoint || f->t->training.ranks.rank) return FIRTH_OK;
    double start = firth_now();
    FIRTH_TRY(firth_save_checkpoint(f->t, f->fitting.checkpoint, f->error));
    f->saved_at = firth_now();
    f->saving_time = f->saved_step < 0 ? 0 : f->saved_at - start;
    f->saved_step = f->t->standing.steps;
    return FIRTH_OK;
}

static bool is_time_to_save(const fitter *f, bool ends_epoch) {
    double since = firth_now() - f->saved_at, period = f->fitting.checkpoint_every;
    return (ends_epoch && since >= WORK_PER_CHECKPOINT * f->saving_time) ||
           (period > 0 && since >= period);
}

static bool is_over(const firth_trainer *t) {
    return t->all_steps && t->standing.steps >= t->all_steps &&
           t->standing.cursor.position < firth_row_count(t->frame);
}

static firth_status run_epochs(fitter *f) {
    firth_trainer *t = f->t;
    FIRTH_TRY(save(f));
    while (!is_over(t)) {
        const firth_batch *batch;
        firth_lend_team(f->rows, firth_team_of(&t->learner));
        FIRTH_TRY(firth_next_batch(f->rows, &batch, f->error));
        FIRTH_TRY(batch ? take_batch(f, batch) : end_epoch(f));
        firth_history history = firth_trainer_history(t);
        if (f->fitting.report) f->fitting.report(f->fitting.data, &history);
        bool stops = f->stops > 0 && !is_over(t);
        if (stops || is_over(t) || is_time_to_save(f, !batch)) FIRTH_TRY(save(f));
        if (stops)
            return firth_fail(f->error, FIRTH_NOWHERE, FIRTH_CANCELLED, "stopped after step %lld",
                              (long long)t->standing.steps);
    }
    return FIRTH_OK;
}

static int64_t first_room(int64_t count) {
    return count > 0 && count < FIRST_RECORDS ? count : FIRST_RECORDS;
}

static firth_status fit(fitter *f) {
    firth_trainer *t = f->t;
    FIRTH_TRY(firth_check_ranks_agree(t, f->error));
    FIRTH_TRY(firth_reserve_records(&t->steps, first_room(t->all_steps), sizeof(firth_step_figures),
                                    f->error));
    FIRTH_TRY(firth_reserve_records(&t->epochs, first_room(t->training.epochs),
                                    sizeof(firth_epoch_figures), f->error));
    FIRTH_TRY(open_rows(f, t->frame, &f->rows));
    if (t->validation) FIRTH_TRY(open_rows(f, t->validation, &f->validation));
    FIRTH_TRY(firth_seek_cursor(f->rows, t->standing.cursor, f->error));
    return run_epochs(f);
}

static firth_status finish(fitter *f, firth_status status) {
    firth_close_iterator(f->rows, NULL);
    firth_close_iterator(f->validation, NULL);
    if (status != FIRTH_OK && f->saved_step > 0) {
        char *message = f->error->message;
        size_t used = strlen(message);
        snprintf(message + used, FIRTH_MESSAGE_SIZE - used, "; %s holds step %lld",
                 f->fitting.checkpoint, (long long)f->saved_step);
    }
    return status;
}

firth_status firth_fit_frame(firth_trainer *trainer, const firth_fitting *fitting,
                             firth_error *error) {
    firth_error ignored;
    if (!error) error = &ignored;
    if (!trainer || !trainer->frame || !fitting)
        return firth_refuse_training(error,
                                     "firth_fit_frame needs a trainer with a frame, and a fitting");
    FIRTH_TRY(FIRTH_CHECK_RESERVED(fitting, "fitting", error));
    if (fitting->workers < 0 || fitting->workers > FIRTH_MOST_THREADS)
        return firth_refuse_training(error, "workers is from 0 to %d", FIRTH_MOST_THREADS);
    fitter f = {trainer, *fitting, .last_checked_epoch = trainer->standing.cursor.epoch,
                .saved_step = -1, .error = error};
    return finish(&f, fit(&f));
}

firth_status firth_validate_trainer(firth_trainer *trainer, firth_figures *figures,
                                    firth_error *error) {
    firth_error ignored;
    if (!error) error = &ignored;
    if (!trainer || !trainer->validation || !figures)
        return firth_refuse_training(
            error, "firth_validate_trainer needs a trainer with a validation frame, and a place");
    fitter f = {trainer, .last_checked_epoch = INT64_MAX, .saved_step = -1, .error = error};
    FIRTH_TRY(open_rows(&f, trainer->validation, &f.validation));
    return finish(&f, validate(&f, figures));
}
