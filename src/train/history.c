/* How far a run has come, and its figures. A checkpoint has a note for each figure, by name, so the
 * structs are free to change. */
#include "train/trainer.h"

#include <stdlib.h>
#include <string.h>

firth_status firth_reserve_records(firth_records *records, int64_t count, size_t size,
                                   firth_error *error) {
    if (count <= records->capacity) return FIRTH_OK;
    int64_t capacity = count > 2 * records->capacity ? count : 2 * records->capacity;
    void *items = realloc(records->items, (size_t)capacity * size);
    if (!items) return firth_fail_memory(error);
    *records = (firth_records){items, records->count, capacity};
    return FIRTH_OK;
}

/* The standing */

enum { STEPS, EPOCH, POSITION, LOSS, HITS, STANDING };

static const char *const standing_keys[STANDING] = {"steps", "epoch", "position", "loss_sum",
                                                    "hit_sum"};

static const firth_saved_note *find_numbers(const firth_checkpoint *checkpoint, const char *key) {
    FIRTH_EACH (note, checkpoint->notes)
        if (strcmp(note->key, key) == 0 && !note->text) return note;
    return NULL;
}

static void note_standing(firth_arena *arena, firth_standing s, firth_saved_notes *notes) {
    const double numbers[STANDING] = {(double)s.steps, (double)s.cursor.epoch,
                                      (double)s.cursor.position, s.epoch.loss, s.epoch.hits};
    const double *kept = firth_duplicate(arena, numbers, STANDING, sizeof *numbers);
    for (int i = 0; i < STANDING; i++)
        FIRTH_PUSH(arena, *notes, (firth_saved_note){standing_keys[i], NULL, &kept[i], 1});
}

bool firth_read_standing(const firth_checkpoint *checkpoint, firth_standing *standing) {
    double n[STANDING];
    for (int i = 0; i < STANDING; i++) {
        const firth_saved_note *note = find_numbers(checkpoint, standing_keys[i]);
        if (!note || note->count != 1) return false;
        n[i] = *note->numbers;
        if (i <= POSITION && !(n[i] >= 0 && n[i] < 0x1p53)) return false;
    }
    *standing = (firth_standing){
        (int64_t)n[STEPS], {(int64_t)n[EPOCH], (int64_t)n[POSITION]}, {n[LOSS], n[HITS]}};
    return true;
}

/* Records */

typedef struct figure {
    const char *key; /* NULL after the last */
    size_t offset;
} figure;

typedef struct record_form {
    size_t size;
    const figure *figures;
} record_form;

static const record_form of_step = {sizeof(firth_step_figures),
                                    (const figure[]){
                                        {"step/lr", offsetof(firth_step_figures, lr)},
                                        {"step/loss", offsetof(firth_step_figures, loss)},
                                        {NULL, 0},
                                    }};

static const record_form of_epoch = {
    sizeof(firth_epoch_figures),
    (const figure[]){
        {"epoch/loss", offsetof(firth_epoch_figures, loss)},
        {"epoch/accuracy", offsetof(firth_epoch_figures, accuracy)},
        {"epoch/validation_loss", offsetof(firth_epoch_figures, validation_loss)},
        {"epoch/validation_accuracy", offsetof(firth_epoch_figures, validation_accuracy)},
        {NULL, 0},
    }};

static double *figure_at(firth_records records, record_form form, const figure *f, int64_t index) {
    return (double *)((char *)records.items + (size_t)index * form.size + f->offset);
}

static void note_records(firth_arena *arena, firth_records records, record_form form,
                         firth_saved_notes *notes) {
    for (const figure *f = form.figures; f->key; f++) {
        double *numbers = FIRTH_NEW_ARRAY(arena, double, records.count);
        for (int64_t i = 0; i < records.count; i++)
            numbers[i] = *figure_at(records, form, f, i);
        FIRTH_PUSH(arena, *notes, (firth_saved_note){f->key, NULL, numbers, records.count});
    }
}

/* -1 unless it has all their figures, and as many of each. */
static int64_t count_records(const firth_checkpoint *checkpoint, record_form form) {
    int64_t count = -1;
    for (const figure *f = form.figures; f->key; f++) {
        const firth_saved_note *note = find_numbers(checkpoint, f->key);
        if (!note || (count >= 0 && note->count != count)) return -1;
        count = note->count;
    }
    return count;
}

static void restore_records(firth_records *records, record_form form,
                            const firth_checkpoint *checkpoint) {
    for (const figure *f = form.figures; f->key; f++) {
        const firth_saved_note *note = find_numbers(checkpoint, f->key);
        records->count = note->count;
        for (int64_t i = 0; i < note->count; i++)
            *figure_at(*records, form, f, i) = note->numbers[i];
    }
}

/* The whole */

void firth_note_history(firth_arena *arena, const firth_trainer *t, firth_saved_notes *notes) {
    note_standing(arena, t->standing, notes);
    note_records(arena, t->steps, of_step, notes);
    note_records(arena, t->epochs, of_epoch, notes);
}

firth_status firth_make_room_for_history(firth_trainer *t, const firth_checkpoint *checkpoint,
                                         firth_error *error) {
    firth_location where = firth_in_file(checkpoint->path);
    int64_t steps = count_records(checkpoint, of_step),
            epochs = count_records(checkpoint, of_epoch);
    firth_standing standing;
    if (steps < 0 || epochs < 0 || !firth_read_standing(checkpoint, &standing))
        return firth_fail(error, where, FIRTH_BAD_INPUT,
                          "it does not say how far its run has come");
    if (t->all_steps && standing.steps > t->all_steps)
        return firth_fail(error, where, FIRTH_BAD_INPUT,
                          "it holds step %lld, but this run ends at step %lld",
                          (long long)standing.steps, (long long)t->all_steps);
    FIRTH_TRY(firth_reserve_records(&t->steps, steps, of_step.size, error));
    return firth_reserve_records(&t->epochs, epochs, of_epoch.size, error);
}

void firth_restore_history(firth_trainer *t, const firth_checkpoint *checkpoint) {
    firth_read_standing(checkpoint, &t->standing);
    restore_records(&t->steps, of_step, checkpoint);
    restore_records(&t->epochs, of_epoch, checkpoint);
}
