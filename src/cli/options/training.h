/* The options that only `firth train` has. */
#ifndef FIRTH_CLI_OPTIONS_TRAINING_H
#define FIRTH_CLI_OPTIONS_TRAINING_H

#include "run/inputs/bind.h"

typedef FIRTH_LIST(firth_binding) firth_bindings;

typedef struct firth_training_options {
    firth_training settings;                        /* without what depends on the data */
    firth_bindings columns;                         /* the target is one */
    firth_bindings maps, validation_files, outputs; /* the one output may have no name */
    firth_strings learn;
    double validation_share, checkpoint_every;
    int64_t drop_epochs, workers;              /* -1 workers goes by the data */
    const char *checkpoint, *metrics, *curves; /* NULL for none */
    bool keeps_order, resumes;
} firth_training_options;

const char *firth_find_binding(firth_bindings bindings, const char *name); /* its text, or NULL */

#endif
