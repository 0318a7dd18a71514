/* The options that only `firth train` has. */
#ifndef FIRTH_CLI_OPTIONS_TRAINING_H
#define FIRTH_CLI_OPTIONS_TRAINING_H

#include "run/bind.h"

typedef struct firth_training_flag firth_training_flag;

typedef struct firth_training_word {
    const firth_training_flag *flag;
    const char *value;
} firth_training_word;

typedef FIRTH_LIST(firth_binding) firth_bindings;

typedef struct firth_training_options {
    FIRTH_LIST(firth_training_word) words; /* as they were given; the rest is read from them */

    firth_training settings;                        /* without what depends on the data */
    firth_bindings columns;                         /* the target is one */
    firth_bindings maps, validation_files, outputs; /* the one output may have no name */
    firth_strings learn;
    double validation_share, checkpoint_seconds;
    int64_t drop_epochs, workers;              /* -1 workers goes by the data */
    const char *checkpoint, *metrics, *curves; /* NULL for none */
    bool keeps_order, resumes;
} firth_training_options;

struct firth_training_flag {
    const char *name, *value, *help;
    firth_status (*take)(firth_arena *arena, firth_training_options *options,
                         firth_training_word word, firth_error *error);
    size_t field; /* the offset in the options that it sets, if `take` serves several */
};

extern const firth_training_flag firth_training_flags[]; /* the last has no name */

struct firth_request;
firth_status firth_read_training_options(struct firth_request *request, firth_error *error);

const char *firth_find_binding(firth_bindings bindings, const char *name); /* its text, or NULL */

#endif
