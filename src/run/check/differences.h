/* Compares a derivative with finite differences. */
#ifndef FIRTH_RUN_CHECK_DIFFERENCES_H
#define FIRTH_RUN_CHECK_DIFFERENCES_H

#include "run/check/slopes.h"
#include "run/check/trial.h"

/* What was found for one of the inputs that the derivative is taken for. */
typedef struct firth_slope_survey {
    const char *input;
    int64_t length;
    int elements, directions; /* that were tried */
    int64_t counts[FIRTH_VERDICT_COUNT];
    const char *places[FIRTH_VERDICT_COUNT]; /* of the worst of each, as "d_x[3]" */
    firth_finding findings[FIRTH_VERDICT_COUNT];
    double claims[FIRTH_VERDICT_COUNT];
    bool is_right_nearby; /* which is tried only if there is a tie */
} firth_slope_survey;

/* `probe` is the module without its last derivative. */
firth_status firth_survey_input(const firth_trial *trial, firth_module *probe, const char *input,
                                firth_slope_survey *survey, firth_error *error);

#endif
