/* A learner's two programs, once they are compiled. */
#ifndef FIRTH_TRAIN_STEP_PROGRAMS_H
#define FIRTH_TRAIN_STEP_PROGRAMS_H

#include "run/fork.h"
#include "run/memory/heap.h"
#include "train/step/composer.h"

/* A compiled program, with the arguments that are the same for each call. */
typedef struct firth_bound_program {
    firth_runnable runnable;
    FIRTH_LIST(const void *) inputs; /* the columns and the target come first */
    FIRTH_LIST(void *) results;
    long long (*extents)[FIRTH_MAX_RANK];
} firth_bound_program;

typedef struct firth_learner_code {
    firth_bound_program step, scoring;
    int threads;
    firth_process_state *process;
    firth_heap heap;

    /* What the programs read and write. */
    int64_t facts[FIRTH_TRAINING_FACTS];
    double settings[FIRTH_SETTINGS], seed;
    firth_score score;
} firth_learner_code;

/* The texts of the step's two faults. */
extern const char firth_nan_loss[], firth_infinite_loss[];

/* Writes and compiles the step, or else the program that only scores. */
firth_status firth_make_program(const firth_c_job *job, const firth_recipe *recipe,
                                firth_learner *learner, bool learns, firth_error *error);

#endif
