/* From the files, maps and constants of the command line to what a trainer takes. */
#ifndef FIRTH_CLI_TRAIN_DATA_H
#define FIRTH_CLI_TRAIN_DATA_H

#include "cli/request.h"
#include "train/trainer.h"

/* Completes the settings. What they point to lives as long as the arena. */
firth_status firth_gather_training(firth_arena *arena, const firth_request *request,
                                   firth_training *settings, firth_training_extras *extras,
                                   firth_error *error);

/* Is there more to a row than copying it? Otherwise a worker would only take a core from the step.
 */
bool firth_needs_workers(firth_arena *arena, const firth_training_options *options,
                         const firth_frame *frame);

/* fingerprint.c: a few words that change with the data of a column. */
firth_status firth_fingerprint_column(firth_arena *arena, const firth_frame *frame,
                                      const firth_binding *column, const char **words,
                                      firth_error *error);

#endif
