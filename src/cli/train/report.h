/* What a training run shows and writes as it goes: a bar, a line for each epoch, and the metrics.
 */
#ifndef FIRTH_CLI_TRAIN_REPORT_H
#define FIRTH_CLI_TRAIN_REPORT_H

#include "cli/request.h"

#define FIRTH_METRICS_HEADER                                                                       \
    "epoch,step,lr,loss,epoch_loss,accuracy,validation_loss,validation_accuracy"

typedef struct firth_training_report firth_training_report;

/* Starts the metrics afresh, with what the history has. */
firth_status firth_begin_training_report(firth_arena *arena, const firth_training_options *options,
                                         const firth_training *settings,
                                         const firth_history *history,
                                         firth_training_report **report, firth_error *error);

void firth_report_training(void *report, const firth_history *history);

/* Completes the metrics, and draws the curves. */
firth_status firth_end_training_report(firth_training_report *report, const firth_history *history,
                                       firth_error *error);

/* ", PREFIXloss 0.25, PREFIXaccuracy 91.20%", without those that are NaN. */
void firth_print_figures(const char *prefix, double loss, double accuracy);

#endif
