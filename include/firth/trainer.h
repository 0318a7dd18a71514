/* Training: a model, a loss, its gradient and an optimizer, compiled as one step. The entry is a
 * model, or a C function that calls models. The rules are PyTorch's.
 *
 * Threads: one at a time on a trainer. One that has ranks is not usable in the child of a fork. */
#ifndef FIRTH_PUBLIC_TRAINER_H
#define FIRTH_PUBLIC_TRAINER_H

#include "frame.h"

typedef struct firth_trainer firth_trainer;

typedef enum firth_optimizer { FIRTH_SGD = 0, FIRTH_ADAM = 1, FIRTH_ADAMW = 2 } firth_optimizer;

/* How the learning rate falls after the warm-up. Cosine and linear head for 0 at the run's end. */
typedef enum firth_lr_schedule {
    FIRTH_LR_CONSTANT = 0,
    FIRTH_LR_COSINE = 1,
    FIRTH_LR_LINEAR = 2,
    FIRTH_LR_STEP = 3, /* times `lr_factor`, every `lr_period` steps */
} firth_lr_schedule;

/* The processes that train together. Each makes the same calls, with the same settings. After a
 * failure that only some of them see, the caller must end them all, as MPI_Abort does. */
typedef struct firth_ranks {
    int rank, count; /* 0 or 1 of them is a lone process */

    /* Replaces each float32 or float64 by its sum over all ranks, with the same bits in each, as
     * MPI_Allreduce does. False if it fails. Two calls never overlap. */
    bool (*sum)(void *data, firth_dtype dtype, void *numbers, int64_t count);
    void *data;
    bool overlaps; /* it may run on the trainer's own thread, while the step goes on */
} firth_ranks;

/* An input that is the same for all rows. One number fills any array, and gives a size of C. */
typedef struct firth_constant_input {
    const char *name;
    firth_data data;
    uint64_t reserved[7];
} firth_constant_input;

/* Start from firth_default_training. A field with the name of an option of `firth train` means what
 * that does. Everything is copied, except the ranks' `data`. */
typedef struct firth_training {
    /* The data */

    /* One row of each input that has data, by its name, and of the target. With a frame only the
     * names count, and no inputs means all of its other columns. */
    const firth_column_info *inputs;
    int input_count;
    firth_column_info target;
    const firth_constant_input *constants;
    int constant_count;

    /* For firth_fit_frame; or NULL. The maps of `frame` are stored in the model that is saved. */
    const firth_frame *frame, *validation;

    /* The model */

    /* "mse", "mae", "huber", "cross-entropy", "binary-cross-entropy", or a C function. It takes the
     * entry's first result, or the one in the config's `only`. */
    const char *loss;
    const char *const *learn; /* names or patterns of weights, as for fnmatch; none means all */
    int learn_count;
    bool scores; /* also compile firth_score_batch */

    /* Adds a new model named mlp, from x to y, with widths such as "10,64,224"; or NULL. */
    const char *mlp;
    const char *activation; /* NULL is "relu" */
    double dropout;

    /* The run */

    int64_t batch;         /* the usual number of rows in a step, over all ranks */
    int64_t epochs, steps; /* the run ends at either; 0 is no limit */
    uint64_t seed;         /* of dropout, the maps' draws and a new model's weights */
    firth_ranks ranks;

    /* The optimizer */

    firth_optimizer optimizer;
    bool retune; /* firth_resume_trainer takes other values of all that follows */
    double lr, weight_decay;
    double momentum;          /* SGD's */
    double betas[2], epsilon; /* Adam's */
    double clip;              /* the greatest norm of all gradients together, or 0 */
    int64_t warmup;           /* in steps */
    firth_lr_schedule lr_schedule;
    int64_t lr_period;
    double lr_factor;

    uint64_t reserved[32];
} firth_training;

/* PyTorch's defaults for the optimizer, batches of 32, and a target named "target". */
firth_training firth_default_training(firth_optimizer optimizer);

/* Compiles the step, or finds it in the cache. One rank of each host goes first. */
firth_status firth_open_trainer(const firth_config *config, const firth_training *training,
                                firth_trainer **trainer, firth_error *error);
void firth_close_trainer(firth_trainer *trainer); /* takes NULL too */

/* What the step takes for an input or the target. FIRTH_NO_DTYPE if none has that name. */
firth_dtype firth_trainer_dtype(const firth_trainer *trainer, const char *name);

/* Steps */

/* Means over rows. The accuracy is NaN unless the loss is a cross-entropy. */
typedef struct firth_figures {
    double loss, accuracy;
    uint64_t reserved[6]; /* Firth sets it to zeros */
} firth_figures;

/* One step on this rank's share of a batch, which may be empty. It takes one firth_data for each
 * input, and their first axis counts rows. The figures, which may be NULL, are the whole batch's
 * from before the update. A loss that is not finite is a failure, and no failure changes a weight.
 * It allocates only for more rows than ever before, or if a size depends on data. For a GPU, the
 * data may be on its device. */
firth_status firth_train_batch(firth_trainer *trainer, const firth_data *inputs,
                               const firth_data *target, firth_figures *figures,
                               firth_error *error);

/* The same figures with the model as it will be used, which changes nothing. The training must have
 * `scores` or a validation frame. */
firth_status firth_score_batch(firth_trainer *trainer, const firth_data *inputs,
                               const firth_data *target, firth_figures *figures,
                               firth_error *error);

/* The learning rate that the schedule scales, from the next step on. A checkpoint does not hold it.
 */
firth_status firth_set_lr(firth_trainer *trainer, double lr, firth_error *error);

/* An initializer that training changes. Its elements may be read and written between steps. For a
 * GPU they are on the device, where firth_transfer_data does that. */
typedef struct firth_learned {
    const char *model, *name;
    firth_data value;
    firth_data gradient; /* of the last step, unclipped; all zeros for a running mean or variance */
} firth_learned;

/* They live as long as the trainer. */
int firth_learned_count(const firth_trainer *trainer);
const firth_learned *firth_learned_at(const firth_trainer *trainer, int index);

/* Fitting a frame */

typedef struct firth_step_figures {
    double lr, loss;
} firth_step_figures;

typedef struct firth_epoch_figures {
    double loss, accuracy;
    double validation_loss, validation_accuracy; /* NaN without a validation frame */
} firth_epoch_figures;

typedef struct firth_history {
    int64_t steps_taken;
    int64_t all_steps, steps_per_epoch; /* 0 if there is no limit, or no frame */

    /* What firth_fit_frame has done, in this run or those that it resumes. */
    const firth_step_figures *steps;
    int64_t step_count;
    const firth_epoch_figures *epochs;
    int64_t epoch_count;

    uint64_t reserved[9]; /* Firth sets it to zeros */
} firth_history;

/* Its arrays last until the trainer changes. */
firth_history firth_trainer_history(const firth_trainer *trainer);

typedef struct firth_fitting {
    /* Rank 0 writes it at the start and the end, after each epoch unless that would take over a
     * twentieth of the time, and after so many seconds if that is not 0. It may be NULL. */
    const char *checkpoint;
    double checkpoint_every;

    int workers; /* streams that prepare batches ahead; 0 suits plain arrays */

    /* Called after each step and each epoch, on the caller's thread; or NULL. */
    void (*report)(void *data, const firth_history *history);
    void *data;

    /* Once any rank finds it nonzero, all end after the same step, with a checkpoint and
     * FIRTH_CANCELLED. It may be NULL. */
    const volatile int *stop;

    uint64_t reserved[10];
} firth_fitting;

/* Trains on the frame, in its order, from where the trainer stands to the end of the run. Columns
 * are cast to suit. A label out of range or a number that is not finite is named by its place. */
firth_status firth_fit_frame(firth_trainer *trainer, const firth_fitting *fitting,
                             firth_error *error);

/* Scores the whole validation frame, as firth_fit_frame does after each epoch. */
firth_status firth_validate_trainer(firth_trainer *trainer, firth_figures *figures,
                                    firth_error *error);

/* Files */

/* Each replaces its file by rename, and refuses weights that are not finite. One rank is enough.
 * `model` is a name as for the entry, or NULL for the only one that is trained. */
firth_status firth_save_trained(const firth_trainer *trainer, const char *model, const char *path,
                                firth_error *error);
firth_status firth_save_checkpoint(const firth_trainer *trainer, const char *path,
                                   firth_error *error);

/* Later steps give the bits of an unbroken run. A checkpoint of other sources, data or settings is
 * refused, and changes nothing; the length of the run and the number of ranks may differ. */
firth_status firth_resume_trainer(firth_trainer *trainer, const char *path, firth_error *error);

#endif
