/* What stands behind the public trainer: a learner, its data, and how far it has come. */
#ifndef FIRTH_TRAIN_TRAINER_H
#define FIRTH_TRAIN_TRAINER_H

#include "train/checkpoint.h"
#include "train/model/file.h"

/* All that a checkpoint holds beside the learner's state and the history. */
typedef struct firth_standing {
    int64_t steps;
    firth_cursor cursor;
    firth_score epoch; /* of the rows before the cursor */
} firth_standing;

/* Records that outlive any arena's use. */
typedef struct firth_records {
    void *items;
    int64_t count, capacity;
} firth_records;

struct firth_trainer {
    firth_arena *kept[2];    /* from before compiling, and from that */
    firth_arena *arena;      /* the one of them that is being filled */
    firth_training training; /* only its numbers and its ranks */
    firth_c_job job;
    firth_recipe recipe;
    firth_learner learner;
    const firth_peers *peers; /* NULL for a lone process */

    FIRTH_LIST(firth_column_info) columns; /* the inputs and then the target, as they were given */
    firth_strings names;                   /* of those */
    firth_frame *frame, *validation;       /* cast for the step; or NULL */
    firth_stored_columns stored;
    FIRTH_LIST(firth_learned) learned;
    firth_saved_notes settings; /* what a checkpoint must agree on */
    int64_t steps_per_epoch, all_steps;

    firth_standing standing;
    firth_records steps, epochs; /* of firth_step_figures and firth_epoch_figures */

    /* Room for each call. */
    const void **elements; /* for each input */
    double *by_rank;
};

#define firth_refuse_training(error, ...)                                                          \
    firth_fail(error, FIRTH_NOWHERE, FIRTH_BAD_INPUT, __VA_ARGS__)

/* Something more that a checkpoint must agree on, such as which data it is of. Both are UTF-8. */
typedef struct firth_circumstance {
    const char *name, *value;
} firth_circumstance;

/* What the command adds to a training. It must last as long as the trainer. */
typedef struct firth_training_extras {
    FIRTH_LIST(firth_circumstance) circumstances;
    firth_strings optional_constants; /* it is no fault if nothing has these names */
} firth_training_extras;

/* trainer.c */
firth_status firth_open_trainer_with(const firth_config *config, const firth_training *training,
                                     firth_training_extras extras, firth_trainer **trainer,
                                     firth_error *error);
firth_dtype firth_dtype_at(const firth_trainer *t, int column);

/* settings.c: checks and copies the caller's, and makes the recipe and the model of `mlp`. */
firth_status firth_take_training(firth_trainer *t, const firth_training *given, firth_error *error);
double firth_rate_now(const firth_trainer *t);
double firth_momentum_of(const firth_training *s); /* SGD's, or Adam's first beta */

/* stored_maps.c, once there is a learner */
firth_status firth_store_maps(firth_trainer *t, firth_error *error);

/* identity.c */
firth_status firth_note_settings(firth_trainer *t, const firth_training *given,
                                 const firth_training_extras *extras, firth_error *error);
firth_status firth_compare_settings(firth_arena *arena, const firth_trainer *t,
                                    const firth_checkpoint *checkpoint, firth_error *error);
firth_status firth_check_ranks_agree(firth_trainer *t, firth_error *error);
firth_status firth_find_host_leader(firth_trainer *t, bool *leads, firth_error *error);

/* stepping.c */

int64_t firth_find_non_finite(const firth_data *data); /* its first such element, or -1 */

/* The first row that no loss can take, or -1. `reason` gets what is wrong with it. */
int64_t firth_find_bad_row(const firth_trainer *t, int column, const firth_data *rows,
                           firth_error *reason);
firth_rows firth_rows_of(firth_trainer *t, const firth_data *inputs, const firth_data *target);
firth_figures firth_figures_of(const firth_trainer *t, firth_score score, int64_t rows);

/* Counts the step, unless it fails. A loss that is not finite is a failure. */
firth_status firth_advance(firth_trainer *t, firth_rows rows, int64_t first_row, int64_t all_rows,
                           firth_score *score, firth_error *error);

/* history.c: the standing and the records, and how a checkpoint holds them. */
firth_status firth_reserve_records(firth_records *records, int64_t count, size_t size,
                                   firth_error *error);
void firth_note_history(firth_arena *arena, const firth_trainer *t, firth_saved_notes *notes);
bool firth_read_standing(const firth_checkpoint *checkpoint, firth_standing *standing);

/* The first refuses a history that does not fit the run. After it, the second cannot fail. */
firth_status firth_make_room_for_history(firth_trainer *t, const firth_checkpoint *checkpoint,
                                         firth_error *error);
void firth_restore_history(firth_trainer *t, const firth_checkpoint *checkpoint);

/* saving.c: is it a checkpoint from before the first step? */
bool firth_holds_no_step(firth_arena *arena, const char *path);

#endif
