/* Compares a derivative with finite differences, and with the same derivative in the other mode. */
#ifndef FIRTH_RUN_CHECK_DIFFERENCES_H
#define FIRTH_RUN_CHECK_DIFFERENCES_H

#include "run/check/slopes.h"
#include "run/program/derivative_ports.h"

typedef struct firth_trial {
    firth_arena *arena;
    firth_module *module; /* its last derivative is on trial */
    firth_data *inputs;   /* with an array for every seed */
    firth_data *results;  /* for those */
    bool is_reverse;
    firth_type precision; /* the narrowest that the module computes in */
    double relative,
        absolute; /* the tolerance; the second is negative to follow the arrays' scale */
} firth_trial;

/* Gives each seed of a gradient random elements, unless it has some, and runs the module. `shapes`
 * are the results of an earlier run. */
firth_status firth_begin_trial(firth_trial *trial, const firth_data *shapes, firth_error *error);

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

/* <w, J v> and <J'w, v>, which are not finite if a term is not. */
typedef struct firth_dot_products {
    double forward, reverse;
    double scale; /* of their terms */
} firth_dot_products;

/* `other` takes the derivative for the same inputs, in the other mode. */
firth_status firth_take_dot_products(const firth_trial *trial, firth_module *other,
                                     firth_dot_products *products, firth_error *error);

#endif
