/* What `tune` calls: a C function or a model, with its inputs. */
#ifndef FIRTH_CLI_TUNE_SUBJECT_H
#define FIRTH_CLI_TUNE_SUBJECT_H

#include "cli/request.h"
#include "run/function/program.h"
#include "run/inputs/model.h"

/* What one build is made with. */
typedef struct firth_recipe {
    const firth_schedule_file *schedule;
    firth_survey *survey; /* or NULL */
    firth_watch watch;
    const firth_output *compiled; /* or NULL */
    const char *cache;            /* the folder */
} firth_recipe;

typedef struct firth_tuning_subject {
    const firth_request *request;
    const firth_values *values;
    firth_c_program program;  /* of a function */
    firth_model_values bound; /* of a model */
} firth_tuning_subject;

/* Binds the inputs as `bench` does. It runs no code. */
firth_status firth_open_tuning_subject(const firth_request *request, firth_tuning_subject *subject,
                                       firth_error *error);

/* The rest run the subject, and are for a process of their own. */

/* Of a function: Firth's own part of the build, and a hash of the code that it gives. */
firth_status firth_prepare_recipe(const firth_tuning_subject *subject, firth_recipe *recipe,
                                  firth_key *key, firth_error *error);

/* Builds it, and compares its results with the user's, or else with those in the folder `expected`.
 * The first build fills that: with the C compiler's results, or with a model's own. */
firth_status firth_try_recipe(const firth_tuning_subject *subject, const firth_recipe *recipe,
                              const char *expected, firth_error *error);

/* Hands `work` a race between two builds that have been tried. */
firth_status firth_race_recipes(const firth_tuning_subject *subject, const firth_recipe *recipes,
                                firth_race_work *work, void *data, firth_error *error);

#endif
