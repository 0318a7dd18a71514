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

#endif
