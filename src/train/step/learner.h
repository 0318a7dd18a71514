/* A learner is a training step, compiled, with the weights and the optimiser's state that it moves.
 *
 * The step is one program: the model or the C function that calls it, the loss, the gradient, the
 * sums over other processes, and the optimiser. A second program only scores. */
#ifndef FIRTH_TRAIN_STEP_LEARNER_H
#define FIRTH_TRAIN_STEP_LEARNER_H

#include "arrays/array.h"
#include "base/team.h"
#include "driver/load/runnable.h"
#include "ir/peers.h"

/* One row of a column of data. */
typedef struct firth_row_form {
    const char *name;
    firth_dtype dtype;
    firth_shape shape;
} firth_row_form;

typedef struct firth_named_array {
    const char *name;
    firth_array array;
} firth_named_array;

typedef struct firth_recipe {
    FIRTH_LIST(firth_row_form) columns; /* named after the inputs that they feed */
    firth_row_form target;
    FIRTH_LIST(firth_named_array) constants; /* inputs that are the same for all rows */
    firth_strings optional_constants;        /* those that may name no input */
    const char *loss;       /* one of firth_loss_names, or a function of the C sources */
    const char *prediction; /* the result that the loss takes; NULL if that is plain */
    firth_strings learn;    /* names or patterns as for fnmatch; all weights if there are none */
    firth_optimizer optimizer;
    bool has_momentum; /* of SGD */
    bool clips, has_peers, scores;
    int64_t batch; /* the usual number of rows in this process */
} firth_recipe;

extern const char firth_loss_names[]; /* "mse, mae, ..." */

/* An initializer that training changes. */
typedef struct firth_trained {
    const firth_model_file *model;
    const char *name;
    bool is_statistic; /* a running mean or variance, which has no gradient or moments */
    firth_shape shape;
    firth_type type; /* f32 or f64, even if the file has 16 bits */
    int64_t offset;  /* in bytes, in each of the learner's blocks; a multiple of 64 */
} firth_trained;

/* The learner's blocks, where its programs use them. */
typedef struct firth_blocks {
    char *weights, *gradients, *moments[2];
} firth_blocks;

typedef struct firth_learner {
    /* What each column must be cast to. Its rows are dense, and have the elements that were stated.
     */
    FIRTH_LIST(firth_dtype) input_dtypes;
    firth_dtype target_dtype;
    int64_t classes; /* if the target is labels, each must be below this; otherwise 0 */
    bool counts_hits;

    const firth_model_file *entry; /* the model, unless a C function calls it */
    const char *prediction;        /* the entry's result that is trained */

    FIRTH_LIST(firth_trained) trained;
    int64_t block_bytes;
    char *weights;
    char *gradients;  /* of the last step, summed over all processes and not clipped */
    char *moments[2]; /* NULL where the rule has none */

    /* On the CPU these are the same blocks. For a GPU, those above are only as new as the last
     * firth_fetch_state. */
    firth_target device;
    firth_blocks resident;

    struct firth_learner_code *code;
} firth_learner;

/* Compiles the step, or finds it in the cache. It needs the compiler's thread. The learner lives in
 * the job's arena, and takes nothing from it afterwards. The job's models may be bytes. */
firth_status firth_make_learner(const firth_c_job *job, const firth_recipe *recipe,
                                firth_learner *learner, firth_error *error);

/* Copy the weights and the moments from a GPU, and to it. */
firth_status firth_fetch_state(const firth_learner *learner, firth_error *error);
firth_status firth_send_state(const firth_learner *learner, firth_error *error);

/* This process's share of a batch, which may be empty. It is the host's or the device's. */
typedef struct firth_rows {
    int64_t count;
    const void *const *columns; /* in the recipe's order */
    const void *target;
} firth_rows;

/* The rules are PyTorch's. Decay is added to the gradient, except by AdamW. */
typedef struct firth_step_settings {
    double rate, decay, clip;
    double momentum; /* or Adam's first beta */
    double beta2, epsilon;
    int64_t number; /* of this step, from 1 */
    uint64_t seed;
    int64_t first_row, all_rows; /* where the share starts in the whole batch, and its size */
    const firth_peers *peers;    /* if the recipe has them */
} firth_step_settings;

/* Sums over rows, so that they can be added. */
typedef struct firth_score {
    double loss, hits;
} firth_score;

/* One step, for the mean loss of the whole batch, whose score it gives from before the update. If
 * that loss is not finite, or the step fails, no weight or moment changes. It allocates only if it
 * has more rows than ever before, or if a size depends on data. For one thread at a time. */
firth_status firth_take_step(firth_learner *learner, firth_rows rows,
                             const firth_step_settings *settings, firth_score *score,
                             firth_error *error);

/* The threads that steps run on. */
firth_team firth_team_of(const firth_learner *learner);

/* The score of these rows alone, with the model as it will be used. The recipe must ask for it. */
firth_status firth_score_rows(firth_learner *learner, firth_rows rows, firth_score *score,
                              firth_error *error);

#endif
