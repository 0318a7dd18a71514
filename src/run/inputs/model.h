/* Gives a model's inputs their values: from files, from numbers, or made up. */
#ifndef FIRTH_RUN_INPUTS_MODEL_H
#define FIRTH_RUN_INPUTS_MODEL_H

#include "run/inputs/bind.h"

/* The extents that are made up for axes that nothing else decides. */
typedef struct firth_guesses {
    int64_t first_axis, other_axes;
    int64_t elements; /* in a network's longest stream, roughly */
} firth_guesses;

/* The values are the named axes, then the inputs, then placeholders for the results. */
typedef struct firth_model_values {
    firth_signature signature;
    firth_values values;
    int first_input, first_result;
    firth_data *inputs; /* for firth_run */
} firth_model_values;

/* A binding may name an axis too. Without `guesses`, a missing input is an error. */
firth_status firth_bind_model(firth_arena *arena, const firth_module *module, const char *name,
                              const firth_inputs *inputs, const firth_guesses *guesses,
                              firth_model_values *bound, firth_error *error);

#endif
