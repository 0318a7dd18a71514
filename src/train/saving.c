/* Saving the model, and saving and resuming the whole run. */
#include "train/trainer.h"

#include "run/compiler_thread.h"

typedef struct errand {
    firth_arena_work *work;
    firth_trainer *t;
    const char *path, *model;
} errand;

static firth_status perform(void *data, firth_progress progress, firth_error *error) {
    (void)progress;
    return firth_with_arena(((errand *)data)->work, data, error);
}

static firth_status run_errand(errand e, firth_error *error) {
    firth_error ignored;
    if (!error) error = &ignored;
    if (!e.t || !e.path) return firth_refuse_training(error, "a trainer and a path are needed");
    return firth_on_compiler_thread(perform, &e, (firth_progress){0}, error);
}

/* A step whose loss is finite may still have a gradient that is not. */
static firth_status check_finite(const errand *e, bool with_moments, firth_error *error) {
    const firth_learner *learner = &e->t->learner;
    char *blocks[] = {learner->weights, learner->moments[0], learner->moments[1]};
    for (int i = 0; i < learner->trained.count; i++)
        for (int b = 0; b < (with_moments ? FIRTH_COUNT(blocks) : 1) && blocks[b]; b++) {
            firth_data data = e->t->learned.items[i].value;
            data.elements = blocks[b] + learner->trained.items[i].offset;
            if (firth_find_non_finite(&data) >= 0)
                return firth_refuse_training(error,
                                             "%s '%s' holds NaN or an infinity after step %lld; a "
                                             "lower rate or clipping may help",
                                             b ? "a moment of" : "the weight",
                                             learner->trained.items[i].name,
                                             (long long)e->t->standing.steps);
        }
    return FIRTH_OK;
}

/* The model */

static firth_status choose_model(const errand *e, const firth_model_file **file,
                                 firth_error *error) {
    const firth_learner *learner = &e->t->learner;
    *file = e->model ? firth_find_model(&e->t->job, e->model) : learner->trained.items[0].model;
    if (!*file) return firth_refuse_training(error, "there is no model named '%s'", e->model);
    FIRTH_EACH (trained, learner->trained)
        if (!e->model && trained->model != *file)
            return firth_refuse_training(error, "both %s and %s are trained; name the one to save",
                                         (*file)->name, trained->model->name);
    return FIRTH_OK;
}

static firth_status save_model(firth_arena *arena, void *data, firth_error *error) {
    const errand *e = data;
    const firth_model_file *file;
    FIRTH_TRY(choose_model(e, &file, error));
    FIRTH_TRY(firth_fetch_state(&e->t->learner, error));
    FIRTH_TRY(check_finite(e, false, error));
    firth_stored_columns stored = {0};
    if (file == e->t->learner.entry) stored = e->t->stored;
    return firth_save_model(arena, file, &e->t->learner, stored, e->path, error);
}

firth_status firth_save_trained(const firth_trainer *trainer, const char *model, const char *path,
                                firth_error *error) {
    return run_errand((errand){save_model, (firth_trainer *)trainer, path, model}, error);
}

/* Checkpoints */

static firth_status save_checkpoint(firth_arena *arena, void *data, firth_error *error) {
    const errand *e = data;
    const firth_trainer *t = e->t;
    FIRTH_TRY(firth_fetch_state(&t->learner, error));
    FIRTH_TRY(check_finite(e, true, error));
    firth_saved_notes notes = {0};
    FIRTH_EACH (setting, t->settings)
        FIRTH_PUSH(arena, notes, *setting);
    firth_note_history(arena, t, &notes);
    return firth_write_checkpoint(arena, e->path, &t->learner, notes, error);
}

firth_status firth_save_checkpoint(const firth_trainer *trainer, const char *path,
                                   firth_error *error) {
    return run_errand((errand){save_checkpoint, (firth_trainer *)trainer, path, NULL}, error);
}

bool firth_holds_no_step(firth_arena *arena, const char *path) {
    firth_arena *scratch = firth_child_arena(arena);
    firth_checkpoint checkpoint;
    firth_standing standing;
    bool holds_none =
        firth_read_checkpoint(scratch, path, &checkpoint, &(firth_error){0}) == FIRTH_OK &&
        firth_read_standing(&checkpoint, &standing) && !standing.steps;
    firth_release(scratch);
    return holds_none;
}

static firth_status resume(firth_arena *arena, void *data, firth_error *error) {
    const errand *e = data;
    firth_trainer *t = e->t;
    firth_checkpoint checkpoint;
    FIRTH_TRY(firth_read_checkpoint(arena, e->path, &checkpoint, error));
    FIRTH_TRY(firth_compare_settings(arena, t, &checkpoint, error));
    FIRTH_TRY(firth_make_room_for_history(t, &checkpoint, error));
    FIRTH_TRY(firth_restore_checkpoint(arena, &checkpoint, &t->learner, error));
    FIRTH_TRY(firth_send_state(&t->learner, error));
    firth_restore_history(t, &checkpoint);
    return FIRTH_OK;
}

firth_status firth_resume_trainer(firth_trainer *trainer, const char *path, firth_error *error) {
    return run_errand((errand){resume, trainer, path, NULL}, error);
}
