/* Calls that leave their inputs alone, and arrays to try a derivative with. */
#ifndef FIRTH_RUN_CHECK_TRIAL_H
#define FIRTH_RUN_CHECK_TRIAL_H

#include "arrays/array.h"
#include "run/module.h"

/* The results go with the arena. */
firth_status firth_run_in_arena(firth_arena *arena, firth_module *module, const firth_data *inputs,
                                firth_data **results, firth_error *error);

/* The same, with a copy of each input that is written. */
firth_status firth_run_on_copies(firth_arena *arena, firth_module *module, const firth_data *inputs,
                                 firth_data **results, firth_error *error);

/* The inputs of one module for another of the same entry, by their names and in its types. */
firth_data *firth_inputs_for(firth_arena *arena, const firth_module *to, const firth_module *from,
                             const firth_data *inputs);

firth_data firth_copy_data(firth_arena *arena, const firth_data *data);

/* The rest is for float32 and float64. */

int64_t firth_data_length(const firth_data *data);

static inline double firth_real_at(const firth_data *data, int64_t i) {
    return data->dtype == FIRTH_FLOAT32 ? ((const float *)data->elements)[i]
                                        : ((const double *)data->elements)[i];
}

static inline void firth_set_real_at(const firth_data *data, int64_t i, double value) {
    if (data->dtype == FIRTH_FLOAT32)
        ((float *)data->elements)[i] = (float)value;
    else
        ((double *)data->elements)[i] = value;
}

firth_data firth_zeros_like(firth_arena *arena, const firth_data *data);

/* From 0.5 to 1 in size, with either sign. The same seed gives the same numbers. */
firth_data firth_random_like(firth_arena *arena, const firth_data *data, int seed);

/* Of the finite elements that are not zero; 0 if there are none. */
double firth_mean_size(const firth_data *data);
double firth_usual_size(const firth_data *data); /* the same, but 1 if there are none */

/* Makes `v` a step in proportion to each element, so that a small positive one stays positive. */
void firth_scale_to_elements(const firth_data *v, const firth_data *x, double usual);

/* Random, but 0 where the result is not finite. */
firth_data firth_random_seed(firth_arena *arena, const firth_data *result, int number);

/* The seed or derivative, from `first` on, that belongs to the port named `of`; or -1. */
int firth_find_port_of(firth_infos infos, int first, const char *of);

typedef struct firth_trial {
    firth_arena *arena;
    firth_module *module; /* its last derivative is on trial */
    firth_data *inputs;   /* with an array for every seed */
    firth_data *results;  /* for those */
    bool is_reverse;
    firth_type precision; /* the narrowest that the module computes in */
    double relative;      /* the tolerance */
    double absolute;      /* or negative, to follow the arrays' scale */
} firth_trial;

/* Gives each seed of a gradient random elements, unless it has some, and runs the module. `shapes`
 * are the results of an earlier run. */
firth_status firth_begin_trial(firth_trial *trial, const firth_data *shapes, firth_error *error);

#endif
